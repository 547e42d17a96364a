{% macro postgres__current_timestamp() %}now(){% endmacro %}

{% macro postgres__current_timestamp_backcompat() %}{{ ' current_timestamp::%s ' % type_timestamp() }}{% endmacro %}

{% macro postgres__current_timestamp_in_utc_backcompat() %}{{ " (current_timestamp at time zone 'utc')::%s " % type_timestamp() }}{% endmacro %}

{% macro postgres__snapshot_get_time() %}{{ '%s::timestamp without time zone' % current_timestamp() }}{% endmacro %}

{% macro postgres__snapshot_string_as_time(timestamp) -%}
  '{{ timestamp | string | replace("'", "''") }}'::timestamp without time zone
{%- endmacro %}

{% macro postgres__dateadd(datepart, interval, from_date_or_timestamp) -%}
  {#- PostgreSQL's intervals have no quarters. -#}
  {%- set unit = '3 month' if datepart | lower == 'quarter' else '1 ' ~ datepart -%}
  {{ " %s + ((interval '%s') * (%s)) " % (from_date_or_timestamp, unit, interval) }}
{%- endmacro %}

{#- Counts the boundaries crossed. Most units are a multiple of the count for a
    larger unit, plus the difference of one field. -#}
{% macro postgres__datediff(first_date, second_date, datepart) -%}
  {%- set units = {
    'quarter': ('year', 4, "date_part('quarter', (%s)::date)"),
    'month': ('year', 12, "date_part('month', (%s)::date)"),
    'hour': ('day', 24, "date_part('hour', (%s)::timestamp)"),
    'minute': ('hour', 60, "date_part('minute', (%s)::timestamp)"),
    'second': ('minute', 60, "floor(date_part('second', (%s)::timestamp))"),
    'millisecond': ('minute', 60000, "floor(date_part('millisecond', (%s)::timestamp))"),
    'microsecond': ('minute', 60000000, "floor(date_part('microsecond', (%s)::timestamp))"),
  } -%}
  {%- set whole = {'year': "date_part('year', (%s)::date)", 'day': '(%s)::date'} -%}
  {%- set start, end = first_date | string, second_date | string -%}
  {%- if datepart in whole -%}
    {%- set sql = '%s - %s' % (whole[datepart] % end, whole[datepart] % start) -%}
  {%- elif datepart in units -%}
    {%- set larger, factor, field = units[datepart] -%}
    {%- set sql = '%s * %s + %s - %s' % (datediff(first_date, second_date, larger), factor, field % end, field % start) -%}
  {%- elif datepart == 'week' -%}
    {%- set weekday, direction = "date_part('dow', (%s)::timestamp)", 'case when %s <= %s then %s else %s end' -%}
    {%- set sql = '%s / 7 + case when %s <= %s then %s else %s end' % (
      datediff(first_date, second_date, 'day'), weekday % start, weekday % end,
      direction % (start, end, 0, -1), direction % (start, end, 1, 0)) -%}
  {%- else -%}
    {%- do exceptions.raise_compiler_error("datediff cannot count in '%s' on PostgreSQL; use one of %s" % (
      datepart, (whole | list + ['week'] + units | list) | join(', '))) -%}
  {%- endif -%}
  {{ ' (%s) ' % sql }}
{%- endmacro %}

{% macro postgres__last_day(date, datepart) -%}
  {%- if datepart != 'quarter' -%}
    {%- do return(dbt.default_last_day(date, datepart)) -%}
  {%- endif -%}
  {%- set next_quarter = dbt.dateadd('month', '3', dbt.date_trunc('quarter', date)) -%}
  {{ 'cast( %s as date)' % dbt.dateadd('day', '-1', next_quarter) }}
{%- endmacro %}
