select member_id, count(*) as loan_count from {{ ref('loans') }} group by 1
