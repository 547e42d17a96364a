-- Each day is a batch, and a partition of its own.
{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='started_at', begin='2024-03-01', batch_size='day') }}

select ride_id, station_id, started_at from {{ ref('rides') }}
