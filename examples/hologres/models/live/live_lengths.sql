{{ config(materialized='dynamic_table', freshness='5 minutes', auto_refresh_mode='incremental', computing_resource='local') }}
select length, count(*) as rides from {{ ref('ride_facts') }} group by length
