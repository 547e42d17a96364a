{#- A model's own schema gets no prefix, so that tables built by the vendor's adapter are found. -#}
{% macro hologres__generate_schema_name(custom_schema_name=none, node=none) -%}
  {{ (custom_schema_name or '') | trim or target.schema }}
{%- endmacro %}

{#- A table that dynamic tables read is rebuilt in place, and keeps its grants. -#}
{% macro hologres__copy_grants() %}{% do return(true) %}{% endmacro %}
