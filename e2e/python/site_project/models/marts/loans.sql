-- One row for each loan.
select
    loans.loan_id,
    loans.member_id,
    books.title,
    loans.lent_on,
    {{ due_date('loans.lent_on') }} as due_on
from {{ ref('stg_loans') }} as loans
join {{ ref('stg_books') }} as books using (book_id)
where books.shelf <> 'archive'
