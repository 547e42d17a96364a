{% macro saphanacloud__current_timestamp() %}current_utctimestamp{% endmacro %}

{% macro saphanacloud__current_timestamp_backcompat() %}current_timestamp{% endmacro %}

{% macro saphanacloud__current_timestamp_in_utc_backcompat() %}current_utctimestamp{% endmacro %}

{#- Gives the entry of `forms` for a date part, or fails with the parts that there are. -#}
{% macro saphanacloud_date_form(macro_name, datepart, forms) -%}
  {%- set part = datepart | string | lower | trim -%}
  {%- if part not in forms -%}
    {%- do exceptions.raise_compiler_error("%s has no date part '%s' on SAP HANA; use one of %s" % (macro_name, datepart, forms | join(', '))) -%}
  {%- endif -%}
  {%- do return(forms[part]) -%}
{%- endmacro %}

{% macro saphanacloud__dateadd(datepart, interval, from_date_or_timestamp) -%}
  {%- set function, factor = saphanacloud_date_form('dateadd', datepart, {
    'year': ('add_years', 1), 'quarter': ('add_months', 3), 'month': ('add_months', 1),
    'week': ('add_days', 7), 'day': ('add_days', 1),
    'hour': ('add_seconds', 3600), 'minute': ('add_seconds', 60), 'second': ('add_seconds', 1),
    'millisecond': ('add_nano100', 10000), 'microsecond': ('add_nano100', 10),
  }) -%}
  {{ '%s(%s, %s)' % (function, from_date_or_timestamp, interval if factor == 1 else '(%s) * %s' % (interval, factor)) }}
{%- endmacro %}

{#- A week starts on Monday. -#}
{% macro saphanacloud__date_trunc(datepart, date) -%}
  {%- set moment = 'cast(%s as timestamp)' % (date,) -%}
  {%- set floor = "series_round({0}, 'INTERVAL 1 %s', ROUND_FLOOR)" -%}
  {{ saphanacloud_date_form('date_trunc', datepart, {
    'year': floor % 'YEAR', 'quarter': 'add_months(%s, -mod(month({0}) - 1, 3))' % (floor % 'MONTH'), 'month': floor % 'MONTH',
    'week': 'add_days(%s, -weekday({0}))' % (floor % 'DAY'), 'day': floor % 'DAY',
    'hour': floor % 'HOUR', 'minute': floor % 'MINUTE', 'second': floor % 'SECOND',
  }).format(moment) }}
{%- endmacro %}

{#- Counts the boundaries crossed, where HANA's own functions count whole periods.
    Each form numbers the period that a moment is in. As in dbt, a week starts on Sunday. -#}
{% macro saphanacloud__datediff(first_date, second_date, datepart) -%}
  {%- set origin = "cast('1600-01-02' as timestamp)" -%}
  {%- set days, seconds = 'days_between(%s, {0})' % origin, 'seconds_between(%s, {0})' % origin -%}
  {%- set fraction = "nano100_between(series_round({0}, 'INTERVAL 1 SECOND', ROUND_FLOOR), {0})" -%}
  {%- set period = saphanacloud_date_form('datediff', datepart, {
    'year': 'year({0})', 'quarter': 'year({0}) * 4 + floor((month({0}) - 1) / 3)', 'month': 'year({0}) * 12 + month({0})',
    'week': 'floor(%s / 7)' % days, 'day': days,
    'hour': 'floor(%s / 3600)' % seconds, 'minute': 'floor(%s / 60)' % seconds, 'second': seconds,
    'millisecond': '%s * 1000 + cast(floor(%s / 10000) as bigint)' % (seconds, fraction),
    'microsecond': '%s * 1000000 + cast(floor(%s / 10) as bigint)' % (seconds, fraction),
  }) -%}
  {%- set moment = 'cast(%s as timestamp)' -%}
  {{ 'cast((%s) - (%s) as bigint)' % (period.format(moment % (second_date,)), period.format(moment % (first_date,))) }}
{%- endmacro %}

{% macro saphanacloud__last_day(date, datepart) -%}
  {{ 'last_day(cast(%s as timestamp))' % (date,) if datepart == 'month' else dbt.default_last_day(date, datepart) }}
{%- endmacro %}
