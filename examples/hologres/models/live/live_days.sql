{{ config(
    materialized='dynamic_table', freshness='1 hours', logical_partition_key='ride_date',
    partition_key_time_format='YYYY-MM-DD', auto_refresh_partition_active_time='2 days'
) }}
select ride_date, count(*) as rides from {{ ref('ride_facts') }} group by ride_date
