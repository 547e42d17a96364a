{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='dock_id') }}
select dock_id, count(*) as rides from {{ ref('rides') }}
{% if is_incremental() %}where dock_id in (select dock_id from {{ ref('rides') }} where ride_date = {{ ds().to_sql() }}){% endif %}
group by dock_id
