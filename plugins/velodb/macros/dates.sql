{#- now() would follow the connection's time zone. -#}
{% macro doris__current_timestamp() %}utc_timestamp(){% endmacro %}

{% macro doris__current_timestamp_backcompat() %}now(6){% endmacro %}

{% macro doris__current_timestamp_in_utc_backcompat() %}utc_timestamp(){% endmacro %}

{#- The vendors' histories are in the connection's zone. With whole seconds, two runs could share a version's id. -#}
{% macro doris__snapshot_get_time() %}now(6){% endmacro %}

{% macro doris__date(year, month, day) %}cast('{{ modules.datetime.date(year, month, day) }}' as date){% endmacro %}

{% macro doris__date_trunc(datepart, date) %}date_trunc({{ date }}, '{{ datepart | lower }}'){% endmacro %}

{% macro doris__dateadd(datepart, interval, from_date_or_timestamp) -%}
  {%- set unit, factor = {'quarter': ('month', 3), 'millisecond': ('microsecond', 1000)}.get(datepart | lower, (datepart | lower, 1)) -%}
  {%- set amount = 'cast((%s) * %s as int)' % (interval, factor) -%}
  {%- if unit == 'microsecond' -%}
    microseconds_add(cast({{ from_date_or_timestamp }} as datetime(6)), {{ amount }})
  {%- else -%}
    timestampadd({{ unit }}, {{ amount }}, {{ from_date_or_timestamp }})
  {%- endif -%}
{%- endmacro %}

{#- dbt counts the boundaries crossed and Doris whole units, so both ends are cut back to a boundary. -#}
{% macro doris__datediff(first_date, second_date, datepart) -%}
  {%- set unit, ends = datepart | lower, [] -%}
  {%- set units = ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second', 'millisecond', 'microsecond'] -%}
  {%- if unit not in units -%}
    {%- do exceptions.raise_compiler_error("datediff cannot count in '%s' on Doris; use one of %s" % (datepart, units | join(', '))) -%}
  {%- endif -%}
  {%- for end in (first_date, second_date) -%}
    {%- set instant = 'cast(%s as datetime(6))' % end -%}
    {#- dbt's weeks start on Sunday, and those of Doris on Monday. -#}
    {%- set instant = 'timestampadd(day, 1, %s)' % instant if unit == 'week' else instant -%}
    {%- do ends.append((instant, "date_trunc(%s, '%s')" % (instant, 'second' if unit in units[-2:] else unit))) -%}
  {%- endfor -%}
  {%- set (start, first), (stop, last) = ends -%}
  {%- if unit == 'quarter' -%}
    cast(timestampdiff(month, {{ first }}, {{ last }}) / 3 as bigint)
  {%- elif unit in units[-2:] -%}
    {%- set size = 1000 if unit == 'millisecond' else 1 -%}
    cast(timestampdiff(second, {{ first }}, {{ last }}) * {{ 1000000 // size }} + floor(microsecond({{ stop }}) / {{ size }}) - floor(microsecond({{ start }}) / {{ size }}) as bigint)
  {%- else -%}
    timestampdiff({{ unit }}, {{ first }}, {{ last }})
  {%- endif -%}
{%- endmacro %}
