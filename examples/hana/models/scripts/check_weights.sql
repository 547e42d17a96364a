{{ config(materialized='sqlscript') }}

DO BEGIN
    DECLARE heavy INTEGER;
    SELECT COUNT(*) INTO heavy FROM {{ ref('delivery_facts') }} WHERE weight_kg > 10000;
    IF :heavy > 0 THEN
        SIGNAL SQL_ERROR_CODE 10001 SET MESSAGE_TEXT = 'a delivery is over the limit';
    END IF;
END;
