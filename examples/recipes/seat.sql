-- A seat booking: one holder a seat, and at most two seats a person at one show.
--
-- The show is only consulted, so it is locked for share: bookings run side by side, and cancelling the
-- show waits for them. Two bookings by one person take turns, since each changes what the other counts.
CREATE TABLE shows (
    id integer PRIMARY KEY,
    tenant text NOT NULL,
    starts_at timestamptz NOT NULL,
    cancelled boolean NOT NULL DEFAULT false
);
CREATE TABLE seats (
    show_id integer REFERENCES shows,
    label text,
    holder text,
    PRIMARY KEY (show_id, label)
);
CREATE INDEX ON seats (holder, show_id) WHERE holder IS NOT NULL;

SELECT gate_define('book_seat', '1',
    schema => $${
        "type": "object", "required": ["show_id", "seat"],
        "properties": {
            "show_id": {"type": "integer"},
            "seat": {"type": "string", "maxLength": 10}}}$$,
    steps => ARRAY[
        gate_lock('show', 'shows', 'show.id = p.show_id', owner => 'show.tenant = ctx.tenant',
                  mode => 'share', rule => 'show_exists'),
        -- The seat is found through the show, whose owner has been checked.
        gate_lock('seat', 'seats', 'seat.show_id = show.id AND seat.label = p.seat', owner => 'true',
                  rule => 'seat_exists'),
        gate_read('held', 'SELECT count(*) AS seats FROM seats WHERE holder = ctx.actor AND show_id = show.id'),
        gate_rule('signed_in', 'authorization', 'ctx.actor IS NOT NULL'),
        gate_rule('on_sale', 'business', 'NOT show.cancelled AND gate.now < show.starts_at'),
        gate_rule('seat_free', 'business', 'seat.holder IS NULL'),
        gate_rule('two_at_most', 'business', 'held.seats < 2'),
        gate_effect('UPDATE seats SET holder = ctx.actor WHERE show_id = seat.show_id AND label = seat.label')]);

-- Rows to try it on.
INSERT INTO shows VALUES (1, 't1', now() + '30 days'), (2, 't1', now() - interval '1 hour'), (3, 't2', now() + '30 days');
INSERT INTO seats SELECT id, 'A' || n FROM shows, generate_series(1, 5) n;
