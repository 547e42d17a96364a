{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='started_at', begin='2024-01-01', batch_size='year') }}
{# A later run loads only this year and last, unless --event-time-start and --event-time-end name others. #}
select ride_id, started_at from {{ ref('rides') }}
