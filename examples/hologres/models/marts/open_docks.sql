{{ config(orientation='row,column', distribution_key='dock_id', grants={'select': ['public']}) }}
select dock_id, name, district from {{ ref('docks') }} where opened_on <= {{ ds().to_sql() }}
