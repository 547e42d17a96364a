-- An asynchronous materialized view. A run waits until it is refreshed.
{{ config(
    materialized='materialized_view',
    refresh_trigger='schedule',
    refresh_schedule={'interval': 1, 'unit': 'hour'},
    distributed_by='station_id',
) }}

select station_id, count(*) as rides from {{ ref('ride_facts') }} group by station_id
