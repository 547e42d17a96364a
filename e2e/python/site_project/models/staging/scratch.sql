{{ config(docs={'show': false}) }}
select * from {{ ref('stg_loans') }}
