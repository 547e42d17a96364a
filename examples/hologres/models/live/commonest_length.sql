{{ config(materialized='table') }}
select length, rides from {{ ref('live_lengths') }} order by rides desc limit 1
