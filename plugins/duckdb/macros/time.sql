{% macro duckdb__current_timestamp() -%}
  now()
{%- endmacro %}

{% macro duckdb__current_timestamp_in_utc_backcompat() -%}
  {{ return("(%s at time zone 'utc')::%s" % (current_timestamp(), type_timestamp())) }}
{%- endmacro %}

{% macro duckdb__snapshot_get_time() -%}
  {{ return(current_timestamp() ~ "::timestamp") }}
{%- endmacro %}

{# The count multiplies an interval of one unit, so it may be any expression. #}
{% macro duckdb__dateadd(datepart, interval, from_date_or_timestamp) -%}
  {%- set part = datepart | lower -%}
  {%- set factor, unit = {"quarter": (3, "month"), "week": (7, "day")}.get(part, (none, part)) -%}
  {%- set count = "cast(%s as bigint)" % (interval,) -%}
  {{ " " }}({{ from_date_or_timestamp }} + {{ "(%s * %d)" % (count, factor) if factor else count }} * interval 1 {{ unit }})
{%- endmacro %}

{# date_diff counts spans of seven days as weeks, where dbt counts the Sundays passed. #}
{% macro duckdb__datediff(first_date, second_date, datepart) -%}
  {%- if datepart != "week" -%}
    {{ return(" (date_diff('%s', %s::timestamp, %s::timestamp )) " % (datepart, first_date, second_date)) }}
  {%- endif -%}
  {%- set weekday = "date_part('dow', (%s)::timestamp)" -%}
  {%- set by_direction = "case when %s <= %s then %d else %d end" -%}
  {{ " " }}({{ datediff(first_date, second_date, "day") }} // 7 + case
    when {{ weekday % (first_date,) }} <= {{ weekday % (second_date,) }}
    then {{ by_direction % (first_date, second_date, 0, -1) }}
    else {{ by_direction % (first_date, second_date, 1, 0) }}
  end){{ " " }}
{%- endmacro %}
