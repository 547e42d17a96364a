{{ config(event_time='started_at') }}
select
    ride_id, rider_id, dock_id, started_at, minutes,
    cast(started_at as date) as ride_date,
    cast(fare as numeric(8,2)) as fare,
    string_to_array(extras, ' ') as extras
from {{ ref('raw_rides') }}
where started_at < {{ ds().add_days(1).to_sql() }}
