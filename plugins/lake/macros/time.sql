{# The start of the run, in UTC with no zone, so that all of a run's models agree. #}
{% macro polars__current_timestamp() -%}
  {%- set now = run_started_at or modules.datetime.datetime.now(modules.pytz.utc) -%}
  timestamp '{{ now.astimezone(modules.pytz.utc).strftime("%Y-%m-%d %H:%M:%S.%f") }}'
{%- endmacro %}

{# Gives a type to a date or time that is written as bare text. #}
{% macro polars_temporal(value) -%}
  {%- set text = value | string | trim -%}
  {%- if modules.re.fullmatch("'\\d{4}-\\d\\d-\\d\\d'", text) -%}
    {{ return("date " ~ text) }}
  {%- elif modules.re.fullmatch("'\\d{4}-[^']*'", text) -%}
    {{ return("cast(timestamptz %s as timestamp)" % text) }}
  {%- endif -%}
  {{ return("(%s)" % text) }}
{%- endmacro %}

{# Days and longer units keep a date a date. #}
{% macro polars__dateadd(datepart, interval, from_date_or_timestamp) -%}
  {%- set unit = datepart | lower -%}
  {%- set start = polars_temporal(from_date_or_timestamp) -%}
  {%- if unit not in ["day", "week", "month", "quarter", "year"] -%}
    {%- set start = "cast(%s as timestamp)" % start -%}
  {%- endif -%}
  ({{ start }} + interval '1 {{ unit }}' * cast(({{ interval }}) as bigint))
{%- endmacro %}

{# Counts the boundaries between two times. A week starts on Sunday, as 1970-01-04 did. #}
{% macro polars__datediff(first_date, second_date, datepart) -%}
  {%- set unit = datepart | lower -%}
  {%- set times = [polars_temporal(first_date), polars_temporal(second_date)] -%}
  {%- if unit == "week" -%}
    {%- set sunday = "time_bucket(interval '7 days', cast(%s as timestamp), timestamp '1970-01-04')" -%}
    (date_diff('day', {{ sunday % times[0] }}, {{ sunday % times[1] }}) // 7)
  {%- else -%}
    date_diff('{{ unit }}', cast({{ times[0] }} as timestamp), cast({{ times[1] }} as timestamp))
  {%- endif -%}
{%- endmacro %}

{% macro polars__date_trunc(datepart, date) -%}
  date_trunc('{{ datepart | lower }}', cast({{ polars_temporal(date) }} as timestamp))
{%- endmacro %}

{# The last argument is the version's time, which is hashed as the table stores it. #}
{% macro polars__snapshot_hash_arguments(args) -%}
  md5({% for part in args -%}
    coalesce(cast({{ "cast(%s as timestamp)" % (part,) if loop.last else part }} as varchar), ''){{ " || '|' || " if not loop.last }}
  {%- endfor %})
{%- endmacro %}

{# A snapshot stores every time as one type, so there are no two to compare and warn of. #}
{% macro get_snapshot_get_time_data_type() -%}
  {{ return(none) }}
{%- endmacro %}
