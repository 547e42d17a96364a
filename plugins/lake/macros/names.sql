{# The schema of a catalog: the one named, or the node's, or the default one. #}
{% macro target_schema(catalog=none, node=none) -%}
  {%- set name = (node.database if node is not none else catalog) or target.database -%}
  {%- for entry in target.catalogs if entry.name | lower == name | lower -%}
    {{ return(entry.schema) }}
  {%- endfor -%}
  {{ exceptions.raise_compiler_error("the profile has no catalog named '%s'; it has %s" % (name, target.catalogs | map(attribute="name") | join(", "))) }}
{%- endmacro %}

{% macro polars__generate_schema_name(custom_schema_name, node) -%}
  {{ return(target_schema(node=node) ~ ("" if custom_schema_name is none else "_" ~ custom_schema_name | trim)) }}
{%- endmacro %}

{# In `column_types`, int8 has eight bits. #}
{% macro polars__seed_column_type(column_type) -%}
  {{ return("tinyint" if column_type | string | trim | lower == "int8" else column_type) }}
{%- endmacro %}
