-- A view, which is the default. The dbt.* macros write Doris's SQL.
{{ config(event_time='started_at', persist_docs={'relation': true, 'columns': true}) }}

select
    ride_id,
    bike,
    station_id,
    started_at,
    cast({{ dbt.date_trunc('day', 'started_at') }} as date) as ride_date,
    {{ dbt.datediff('started_at', 'ended_at', 'minute') }} as minutes,
    cast(fare as {{ dbt.type_numeric() }}) as fare
from {{ ref('raw_rides') }}
where started_at < {{ dbt.dateadd('day', 1, "cast('" ~ var('through') ~ "' as date)") }}
