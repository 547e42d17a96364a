{#- Before version 16, PostgreSQL has no any_value. -#}
{% macro postgres__any_value(expression) %}{{ 'min(' ~ expression ~ ')' }}{% endmacro %}

{% macro postgres__equals(expr1, expr2) -%}
  {%- set operator = 'IS NOT DISTINCT FROM' if adapter.behavior.enable_truthy_nulls_equals_macro.no_warn else '=' -%}
  {{ '(%s %s %s)' % (expr1, operator, expr2) }}
{%- endmacro %}

{% macro postgres__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- set order = order_by_clause or '' -%}
  {%- set unlimited = ' string_agg( %s, %s %s\n)' % (measure, delimiter_text, order) -%}
  {%- set limited = 'array_to_string( (array_agg( %s %s\n))[1:%s], %s )' % (measure, order, limit_num, delimiter_text) -%}
  {{ limited if limit_num else unlimited }}
{%- endmacro %}

{#- Before version 14, PostgreSQL cannot count parts from the end. -#}
{% macro postgres__split_part(string_text, delimiter_text, part_number) -%}
  {%- set split = dbt._split_part_negative if part_number < 0 else dbt.default__split_part -%}
  {{ ' %s ' % split(string_text, delimiter_text, part_number) }}
{%- endmacro %}
