{{ config(materialized='incremental', incremental_strategy='append', segment_key='started_at') }}
select ride_id, started_at from {{ ref('rides') }}
{% if is_incremental() %}where ride_id > (select max(ride_id) from {{ this }}){% endif %}
