{% macro parse_date(date_input=none) %}{% do return(adapter.parse_date(date_input)) %}{% endmacro %}

{% macro local_date(date_input=none) %}{% do return(adapter.parse_date(date_input)) %}{% endmacro %}

{% macro today() %}{% do return(adapter.today()) %}{% endmacro %}

{#- The day that a scheduled run is for. -#}
{% macro ds() -%}
  {%- set given = var('EXECUTION_DATE', env_var('EXECUTION_DATE', 'none')) -%}
  {%- do return(adapter.today().sub_days() if given == 'none' else adapter.parse_date(given)) -%}
{%- endmacro %}

{% macro format_date(local_date, fmt='%Y-%m-%d', format_str=none) -%}
  {%- do return(local_date.format(fmt if format_str is none else format_str)) -%}
{%- endmacro %}

{#- Both ends are included. -#}
{% macro date_range(start_date, end_date) -%}
  {%- set walk = [] -%}
  {%- for offset in range(1 + start_date.days_between(end_date)) %}{% do walk.append(start_date.add_days(offset)) %}{% endfor -%}
  {%- do return(walk) -%}
{%- endmacro %}

{#- Whole periods of thirty days. -#}
{% macro months_between(start_date, end_date) %}{% do return((start_date.days_between(end_date) / 30) | int) %}{% endmacro %}
