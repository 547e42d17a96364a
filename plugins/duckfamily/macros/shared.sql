{% macro FAMILY__date(year, month, day) -%}
  make_date({{ [year, month, day] | join(", ") }})
{%- endmacro %}

{% macro FAMILY__snapshot_string_as_time(timestamp) -%}
  '{{ timestamp }}'::timestamp
{%- endmacro %}

{% macro FAMILY__last_day(date, datepart) -%}
  {%- if datepart != "quarter" -%}
    {{ return(dbt.default_last_day(date, datepart)) }}
  {%- endif -%}
  {%- set next_quarter = dbt.dateadd("month", "3", dbt.date_trunc(datepart, date)) -%}
  cast( {{ dbt.dateadd("day", "-1", next_quarter) }} as date)
{%- endmacro %}

{% macro FAMILY__any_value(expression) -%}
  {{ return("arbitrary(%s)" % (expression,)) }}
{%- endmacro %}

{% macro FAMILY__safe_cast(field, type) -%}
  {{ return("try_cast(%s as %s)" % (field, type)) }}
{%- endmacro %}

{% macro FAMILY__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- set order = order_by_clause or "" -%}
  {%- if not limit_num -%}
    {{ return(" string_agg( %s, %s %s )" % (measure, delimiter_text, order)) }}
  {%- endif -%}
  {%- set first_values = "(array_agg( %s %s ))[1:%s]" % (measure, order, limit_num) -%}
  list_aggr( {{ first_values }}, 'string_agg', {{ delimiter_text }} )
{%- endmacro %}

{% macro FAMILY__generate_series(upper_bound) -%}
  {{ return(" select generate_series as generated_number from generate_series(1, %s) " % (upper_bound,)) }}
{%- endmacro %}
