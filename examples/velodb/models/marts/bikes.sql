-- A unique-key table. `bike` is a STRING in last place, and becomes a VARCHAR in first.
{{ config(materialized='incremental', unique_key='bike', on_schema_change='sync_all_columns', buckets=2) }}

select count(*) as rides, max(started_at) as last_seen, bike
from {{ ref('rides') }}
group by bike
{% if is_incremental() %}
having max(started_at) > (select max(last_seen) from {{ this }})
{% endif %}
