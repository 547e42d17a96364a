{% macro duckdb__any_value(expression) -%}
  {{ return("arbitrary(%s)" % (expression,)) }}
{%- endmacro %}

{% macro duckdb__safe_cast(field, type) -%}
  {{ return("try_cast(%s as %s)" % (field, type)) }}
{%- endmacro %}

{% macro duckdb__split_part(string_text, delimiter_text, part_number) -%}
  {{ return(" string_split(%s, %s)[ %s ] " % (string_text, delimiter_text, part_number)) }}
{%- endmacro %}

{% macro duckdb__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- set order = order_by_clause or "" -%}
  {%- if not limit_num -%}
    {{ return(" string_agg( %s, %s %s )" % (measure, delimiter_text, order)) }}
  {%- endif -%}
  {%- set first_values = "(array_agg( %s %s ))[1:%s]" % (measure, order, limit_num) -%}
  list_aggr( {{ first_values }}, 'string_agg', {{ delimiter_text }} )
{%- endmacro %}

{% macro duckdb__generate_series(upper_bound) -%}
  {{ return(" select generate_series as generated_number from generate_series(1, %s) " % (upper_bound,)) }}
{%- endmacro %}

{# DuckDB's FLOAT has four bytes, where most warehouses' has eight. #}
{% macro duckdb__type_float() -%}
  {{ return("DOUBLE" if adapter.behavior.duckdb_float_as_double else api.Column.translate_type("float")) }}
{%- endmacro %}

{% macro duckdb__seed_column_type(column_type) -%}
  {%- set is_bare_float = column_type | string | trim | lower == "float" -%}
  {{ return("DOUBLE" if is_bare_float and adapter.behavior.duckdb_float_as_double else column_type) }}
{%- endmacro %}
