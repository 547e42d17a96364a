{{ config(materialized='incremental', incremental_strategy='merge', unique_key='rider_id', merge_exclude_columns=['first_ride_on']) }}
select rider_id, min(ride_date) as first_ride_on, max(ride_date) as last_ride_on from {{ ref('rides') }}
{% if is_incremental() %}where ride_date >= (select max(last_ride_on) from {{ this }}){% endif %}
group by rider_id
