{{ config(incremental_strategy='microbatch', unique_key='delivery_id', event_time='delivered_at', begin='2024-03-01', batch_size='year') }}

select delivery_id, delivered_at from {{ ref('known_deliveries') }}
