{#- Names a table in any catalog. -#}
{% macro catalog_source(catalog, database, table) -%}
  {%- for part in (catalog, database, table) %}{{ adapter.quote(part) }}{{ '' if loop.last else '.' }}{% endfor -%}
{%- endmacro %}

{#- Swaps two tables of one schema atomically, for a project's own materializations. -#}
{% macro exchange_relation(relation1, relation2, is_drop_r1=false) -%}
  {%- set swap = 'false' if is_drop_r1 else 'true' -%}
  {%- do run_query("alter table %s replace with table %s properties ('swap' = '%s')" % (relation1, adapter.quote(relation2.identifier), swap)) -%}
{%- endmacro %}

{#- Grants belong to a name, and outlive even a dropped table. -#}
{% macro should_revoke(existing_relation, full_refresh_mode=true) %}{% do return(true) %}{% endmacro %}

{#- Doris types a constant as narrowly as it can, so a contract compares families of
    types. The values are then converted to the declared type, and checked. -#}
{% macro doris__format_column(column) -%}
  {%- set base = (column.dtype | lower).split('(')[0].split('<')[0] -%}
  {%- set families = {
    'text': ['text', 'string', 'varchar', 'char'],
    'number': ['boolean', 'tinyint', 'smallint', 'int', 'bigint', 'largeint', 'decimal', 'float', 'double'],
    'time': ['date', 'datetime', 'timestamptz'],
  } -%}
  {%- set found = [] -%}
  {%- for family, members in families.items() if base in members %}{% do found.append(family) %}{% endfor -%}
  {%- set family = found[0] if found else base -%}
  {%- do return({'name': column.name | lower, 'data_type': family, 'formatted': column.name | lower ~ ' ' ~ family}) -%}
{%- endmacro %}

{#- A stage's types are not quite the query's: the first STRING becomes VARCHAR, and
    constants are narrow. Neither counts as a change, nor does a key's stand-in type. -#}
{% macro doris__diff_column_data_types(source_columns, target_columns) -%}
  {%- set key = config.get('unique_key') or [] -%}
  {%- set key = (key.split(',') if key is string else key) | map('trim', '` ') | map('lower') | list -%}
  {%- set integers = ['tinyint', 'smallint', 'int', 'bigint', 'largeint'] -%}
  {%- set stored, changes = {}, [] -%}
  {%- for column in target_columns %}{% do stored.update({column.name | lower: column}) %}{% endfor -%}
  {%- for new in source_columns if new.name | lower in stored -%}
    {%- set old = stored[new.name | lower] -%}
    {%- set same = old.data_type == new.data_type
      or old.is_string() and new.is_string()
      or old.dtype in integers and new.dtype in integers[:integers.index(old.dtype)]
      or new.is_float() and old.is_numeric() and new.name | lower in key -%}
    {%- if not same %}{% do changes.append({'column_name': new.name, 'new_type': new.data_type}) %}{% endif -%}
  {%- endfor -%}
  {%- do return(changes) -%}
{%- endmacro %}

{% materialization partition, adapter='doris' -%}
  {%- do exceptions.raise_compiler_error(
    "the partition materialization is gone; use materialized='incremental' with incremental_strategy='insert_overwrite' and overwrite_partitions='*'") -%}
{%- endmaterialization %}
