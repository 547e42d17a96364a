{# Makes the views of the external models that the selection reads but does not
   build. A database in memory has lost them since the last run. #}
{% macro register_upstream_external_models() -%}
  {%- if execute -%}
    {%- set parents = {} -%}
    {%- for id in selected_resources if id in graph.nodes -%}
      {%- for parent in graph.nodes[id].depends_on.get("nodes", []) if parent in graph.nodes -%}
        {%- if graph.nodes[parent].config.materialized == "external" -%}
          {%- do parents.update({parent: graph.nodes[parent]}) -%}
        {%- endif -%}
      {%- endfor -%}
    {%- endfor -%}
    {%- for id, node in parents.items() if id not in selected_resources -%}
      {%- do register_external_model(node) -%}
    {%- endfor -%}
  {%- endif -%}
{%- endmacro %}

{% macro register_external_model(node) -%}
  {%- set view = api.Relation.create(database=node.database, schema=node.schema, identifier=node.alias, type="view") -%}
  {%- set keys = rendered_external_config(node.config) -%}
  {%- set files = adapter.external_files(node.alias, keys) -%}
  {%- if files.may_hold_placeholder -%}
    {%- set sample = run_query(files.query ~ " limit 2") -%}
    {%- if sample.rows | length == 1 and not sample.rows[0].values() | reject("none") | list -%}
      {%- set files = adapter.external_files(node.alias, keys, sample.column_names | list) -%}
    {%- endif -%}
  {%- endif -%}
  {%- do adapter.create_schema(view) -%}
  {%- call statement("register_external_model") -%}
    create or replace view {{ view }} as {{ files.query }}
  {%- endcall -%}
  {%- do adapter.commit() -%}
{%- endmacro %}

{# The keys of a config that say where an external model's files are and how to read them. #}
{% macro rendered_external_config(config) -%}
  {%- set keys = {"options": {}} -%}
  {%- for name, value in (config.get("options") or {}).items() -%}
    {%- do keys.options.update({name: render(value) if value is string else value}) -%}
  {%- endfor -%}
  {%- for name in ["location", "format", "delimiter"] if config.get(name) -%}
    {%- do keys.update({name: render(config.get(name))}) -%}
  {%- endfor -%}
  {%- for name in ["csv_read_options", "json_read_options", "parquet_read_options"] -%}
    {%- do keys.update({name: config.get(name)}) -%}
  {%- endfor -%}
  {{ return(keys) }}
{%- endmacro %}

{# Where an external model goes when it names no location. #}
{% macro external_location(relation, config) -%}
  {%- set keys = rendered_external_config(config) -%}
  {%- do keys.pop("location", none) -%}
  {{ return(adapter.external_files(relation.identifier, keys).location) }}
{%- endmacro %}

{% macro location_exists(location) -%}
  {%- set matches = "select count(*) from glob('%s')" % adapter.escape_sql_string(location) -%}
  {{ return(execute and run_query(matches)[0][0] > 0) }}
{%- endmacro %}

{% macro write_to_file(relation, location, options) -%}
  {%- do run_query("copy %s to '%s' (%s)" % (relation, adapter.escape_sql_string(location), options)) -%}
{%- endmacro %}
