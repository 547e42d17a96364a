-- A model is one select statement. This config makes it a table; the folder's default is a view.
{{ config(materialized='table') }}

select 1 as id, 'oak' as wood
union all
select 2 as id, 'ash' as wood
