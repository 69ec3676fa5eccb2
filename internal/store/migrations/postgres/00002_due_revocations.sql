-- The first format can hold a revocation with no time for its next call, which no worker would ever make.
-- +goose Up
UPDATE live SET due_at = updated_at WHERE status = 'revoking' AND due_at = 0 AND call_id = 0;
