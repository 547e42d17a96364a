select loan_id, book_id, member_id, lent_on from {{ source('desk', 'loans') }}
