{#- A rebuilt relation starts with no grants. -#}
{% macro postgres__copy_grants() %}{% do return(false) %}{% endmacro %}

{% macro postgres__information_schema_name(database) %}information_schema{% endmacro %}

{#- Writes text in dollar quotes, with a tag that the text does not hold. -#}
{% macro postgres_escape_comment(comment) -%}
  {%- if comment is not string -%}
    {%- do exceptions.raise_compiler_error('a comment must be text, and ' ~ comment ~ ' is not') -%}
  {%- endif -%}
  {%- set tag = 'dbt_comment_literal_block' -%}
  {%- set quote = '$%s$' % (tag ~ local_md5(comment) if tag in comment else tag) -%}
  {{ quote ~ comment ~ quote }}
{%- endmacro %}
