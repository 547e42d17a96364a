{{ config(
    distribution_key='ride_id', clustering_key='ride_date:asc', event_time_column='started_at',
    bitmap_columns='dock_id', dictionary_encoding_columns=['length:auto']
) }}
select ride_id, dock_id, ride_date, started_at, fare, case when minutes > 30 then 'long' else 'short' end as length
from {{ ref('rides') }}
