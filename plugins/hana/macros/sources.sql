{#- Creates the missing virtual tables of the sources whose meta has `virtual_table: true`. -#}
{% macro create_sources() -%}
  {%- set wanted, mistakes = [], [] -%}
  {%- for source in graph.sources.values() -%}
    {%- set meta = dict(source.source_meta or {}, **(source.meta or {})) -%}
    {%- if meta.get('virtual_table') | string | lower == 'true' -%}
      {%- for key in ['remote_database', 'remote_schema'] if meta.get(key) is none -%}
        {%- do mistakes.append('the source %s is a virtual table, but its meta has no %s' % (source.source_name, key)) -%}
      {%- endfor -%}
      {%- do wanted.append((source, meta)) -%}
    {%- endif -%}
  {%- endfor -%}
  {%- if mistakes -%}
    {%- do exceptions.raise_compiler_error(mistakes | unique | join('\n') ~ "\nFor a remote source that has none, write 'NULL' in quotes.") -%}
  {%- endif -%}

  {%- set present, schemas = {}, [] -%}
  {%- for row in run_query('select schema_name, table_name from sys.virtual_tables').rows -%}
    {%- do present.update({saphanacloud_quoted([row[0], row[1]]): true}) -%}
  {%- endfor -%}
  {%- for source, meta in wanted -%}
    {#- A part that the source's `quoting` leaves bare is read in upper case. -#}
    {%- set schema = source.schema if source.relation_name.startswith('"') else source.schema | upper -%}
    {%- set name = saphanacloud_quoted([schema, source.identifier if source.relation_name.endswith('"') else source.identifier | upper]) -%}
    {%- if name in present -%}
      {%- do log('The virtual table %s exists' % name, info=true) -%}
    {%- else -%}
      {%- if schema not in schemas -%}
        {%- do adapter.create_schema(api.Relation.create(database=source.database, schema=schema).quote(schema=true)) -%}
        {%- do schemas.append(schema) -%}
      {%- endif -%}
      {%- set remote = saphanacloud_quoted([source.source_name, meta.remote_database, meta.remote_schema, source.name]) -%}
      {%- do run_query('CREATE VIRTUAL TABLE %s AT %s' % (name, remote)) -%}
      {%- do present.update({name: true}) -%}
      {%- do log('Created the virtual table %s at %s' % (name, remote), info=true) -%}
    {%- endif -%}
  {%- endfor -%}
  {%- if not wanted %}{% do log('No source has `virtual_table: true` in its meta', info=true) %}{% endif -%}
{%- endmacro %}

{% macro saphanacloud_quoted(parts) -%}
  "{{ parts | map('string') | map('replace', '"', '""') | join('"."') }}"
{%- endmacro %}
