-- Three tools of examples/support-desk as a careful engineer writes them in PL/pgSQL: the same checks,
-- locks and writes, with rows locked in key order. by-hand.sql supplies the key and the receipt.
-- They word no advice for the model, which saves them nothing on a commit.

CALL write_by_hand('modify_pending_order_items', '{order_id,item_ids,new_item_ids,payment_method_id}', $$
    p @@ 'strict $.order_id.type() == "string" && $.payment_method_id.type() == "string"
          && $.item_ids.size() >= 1 && $.item_ids.size() <= 50 && $.item_ids.size() == $.new_item_ids.size()
          && !exists($.item_ids[*] ? (@.type() != "string")) && !exists($.new_item_ids[*] ? (@.type() != "string"))'$$, $$
    o record; method record; line record; wanted record; product text; item text;
    olds text[]; units int[]; news text[]; due numeric := 0;$$, $$
    SELECT id, status INTO o FROM orders WHERE id = p->>'order_id' AND customer_id = ctx->>'customer' FOR NO KEY UPDATE;
    SELECT id, kind, balance INTO method FROM payment_methods
    WHERE id = p->>'payment_method_id' AND customer_id = ctx->>'customer' FOR NO KEY UPDATE;
    failed := CASE
        WHEN o.id IS NULL THEN 'own_order'
        WHEN method.id IS NULL THEN 'own_payment_method'
        WHEN o.status <> 'pending' THEN 'order_pending' END;
    FOR n IN 0 .. jsonb_array_length(p->'item_ids') - 1 LOOP
        EXIT WHEN failed IS NOT NULL;
        item := p->'item_ids'->>n;
        olds := olds || item;
        SELECT unit, price INTO line FROM order_lines
        WHERE order_id = o.id AND item_id = item AND unit = cardinality(array_positions(olds, item)) FOR NO KEY UPDATE;
        SELECT product_id INTO product FROM items WHERE id = item FOR SHARE;
        SELECT id, product_id, price, available INTO wanted FROM items WHERE id = p->'new_item_ids'->>n FOR SHARE;
        failed := CASE
            WHEN line.unit IS NULL THEN 'item_in_order'
            WHEN wanted.id IS NULL THEN 'item_exists'
            WHEN wanted.product_id <> product THEN 'same_product'
            WHEN wanted.id = item THEN 'another_item'
            WHEN NOT wanted.available THEN 'in_stock' END;
        units := units || line.unit;
        news := news || wanted.id;
        due := due + wanted.price - line.price;
    END LOOP;
    IF failed IS NULL AND due > method.balance THEN
        failed := 'gift_card_covers';
    ELSIF failed IS NULL THEN
        UPDATE orders SET status = 'pending (item modified)' WHERE id = o.id;
        FOR n IN 1 .. cardinality(olds) LOOP
            UPDATE order_lines SET replacement_id = news[n] WHERE order_id = o.id AND item_id = olds[n] AND unit = units[n];
        END LOOP;
        INSERT INTO payments (order_id, method_id, amount) VALUES (o.id, method.id, due);
        IF method.kind = 'gift_card' THEN
            UPDATE payment_methods SET balance = balance - due WHERE id = method.id;
        END IF;
        answer := jsonb_build_object('charged', due);
    END IF;$$);

-- Both airline tools take the same cabin and flights.
SELECT $$
    p->>'cabin' IN ('basic_economy', 'economy', 'business')
    AND p @@ 'strict $.flights.size() >= 1 && $.flights.size() <= 8 && !exists($.flights[*] ? (
        !(@.flight_number.type() == "string" && @.date like_regex "^[0-9]{4}-[0-9]{2}-[0-9]{2}$")
        || (@.flight_number == @.flight_number && @.date starts with "") is unknown
        || exists(@.keyvalue() ? (@.key != "flight_number" && @.key != "date"))))'$$ AS flights_are_sound \gset

CALL write_by_hand('book_reservation',
    '{user_id,origin,destination,flight_type,cabin,flights,passengers,payment_methods,total_baggages,nonfree_baggages,insurance}',
    :'flights_are_sound' || $$
    AND p @@ 'strict $.user_id.type() == "string" && $.origin.type() == "string" && $.destination.type() == "string"
        && ($.flight_type == "one_way" || $.flight_type == "round_trip") && ($.insurance == "yes" || $.insurance == "no")
        && $.total_baggages >= 0 && $.total_baggages <= 50 && $.total_baggages.floor() == $.total_baggages
        && $.nonfree_baggages >= 0 && $.nonfree_baggages <= 50 && $.nonfree_baggages.floor() == $.nonfree_baggages
        && $.passengers.size() >= 1 && $.passengers.size() <= 5 && !exists($.passengers[*] ? (
            !(@.first_name.type() == "string" && @.last_name.type() == "string" && @.dob like_regex "^[0-9]{4}-[0-9]{2}-[0-9]{2}$")
            || (@.first_name == @.first_name && @.last_name == @.last_name && @.dob starts with "") is unknown
            || exists(@.keyvalue() ? (@.key != "first_name" && @.key != "last_name" && @.key != "dob"))))
        && $.payment_methods.size() >= 1 && $.payment_methods.size() <= 10 && !exists($.payment_methods[*] ? (
            !(@.payment_id.type() == "string" && @.amount > 0 && @.amount % 0.01 == 0)
            || (@.payment_id == @.payment_id && @.amount > 0) is unknown
            || exists(@.keyvalue() ? (@.key != "payment_id" && @.key != "amount"))))'$$, $$
    c record; leg record; fare record; pay record; method record; person jsonb; people jsonb[] := '{}';
    class text; party int; extra int; tickets numeric := 0; paid numeric := 0; booked text;
    numbers text[]; days date[]; prices numeric[]; leaves text[]; reaches text[];
    methods text[] := '{}'; kinds text[] := '{}'; amounts numeric[];$$, $$
    class := p->>'cabin';
    party := jsonb_array_length(p->'passengers');
    FOR n IN 0 .. party - 1 LOOP
        person := p->'passengers'->n;
        IF person = ANY (people) OR length(person->>'first_name') NOT BETWEEN 1 AND 100
                                 OR length(person->>'last_name') NOT BETWEEN 1 AND 100 THEN
            failed := 'schema_conformance';
        END IF;
        people := people || person;
    END LOOP;
    SELECT u.id, a.bags INTO c FROM customers u JOIN bag_allowances a USING (membership)
    WHERE u.id = p->>'user_id' AND u.id = ctx->>'customer' AND a.cabin = class FOR SHARE OF u;
    IF NOT FOUND THEN
        failed := 'own_profile';
    END IF;
    FOR pay IN SELECT * FROM jsonb_to_recordset(p->'payment_methods') AS m (payment_id text, amount numeric) ORDER BY 1 LOOP
        EXIT WHEN failed IS NOT NULL;
        SELECT kind, balance INTO method FROM payment_methods WHERE id = pay.payment_id AND customer_id = c.id FOR NO KEY UPDATE;
        failed := CASE
            WHEN NOT FOUND OR pay.payment_id = ANY (methods) THEN 'own_payment_method'
            WHEN pay.amount > method.balance THEN 'balance_covers' END;
        methods := methods || pay.payment_id;
        kinds := kinds || method.kind;
        amounts := amounts || pay.amount;
        paid := paid + pay.amount;
    END LOOP;
    FOR leg IN SELECT f->>'flight_number' AS number, (f->>'date')::date AS day, n::int
               FROM jsonb_array_elements(p->'flights') WITH ORDINALITY AS l (f, n) ORDER BY 1, 2 LOOP
        EXIT WHEN failed IS NOT NULL;
        SELECT status, price, seats_left, origin, destination INTO fare
        FROM departures d JOIN fares f USING (flight_number, date) JOIN flights ON number = flight_number
        WHERE flight_number = leg.number AND date = leg.day AND cabin = class FOR SHARE OF d FOR NO KEY UPDATE OF f;
        failed := CASE
            WHEN NOT FOUND THEN 'flight_exists'
            WHEN array_positions(numbers, leg.number) && array_positions(days, leg.day) THEN 'schema_conformance'
            WHEN fare.status <> 'available' THEN 'on_sale'
            WHEN fare.seats_left < party THEN 'seats_left' END;
        numbers[leg.n] := leg.number;
        days[leg.n] := leg.day;
        prices[leg.n] := fare.price;
        leaves[leg.n] := fare.origin;
        reaches[leg.n] := fare.destination;
        tickets := tickets + fare.price;
    END LOOP;
    extra := greatest((p->'total_baggages')::int - c.bags * party, 0);
    failed := coalesce(failed, CASE
        WHEN (p->>'origin') || reaches <> leaves || (p->>CASE p->>'flight_type' WHEN 'one_way' THEN 'destination' ELSE 'origin' END)
            OR p->>'destination' <> ALL (reaches) THEN 'connects'
        WHEN (p->'nonfree_baggages')::int <> extra THEN 'bags_counted'
        WHEN cardinality(array_positions(kinds, 'certificate')) > 1 OR cardinality(array_positions(kinds, 'credit_card')) > 1
            OR cardinality(array_positions(kinds, 'gift_card')) > 3 THEN 'payment_mix'
        WHEN paid <> (tickets + CASE p->>'insurance' WHEN 'yes' THEN 30 ELSE 0 END) * party + 50 * extra THEN 'paid_exactly' END);
    IF failed IS NULL THEN
        INSERT INTO reservations (customer_id, origin, destination, flight_type, cabin, bags, paid_bags, insured, booked_at)
        VALUES (c.id, p->>'origin', p->>'destination', p->>'flight_type', class, (p->'total_baggages')::int, extra,
                p->>'insurance' = 'yes', clock_timestamp()) RETURNING id INTO booked;
        INSERT INTO legs SELECT booked, generate_subscripts(numbers, 1) - 1, unnest(numbers), unnest(days), unnest(prices);
        FOR n IN 1 .. cardinality(numbers) LOOP
            UPDATE fares SET seats_left = seats_left - party WHERE flight_number = numbers[n] AND date = days[n] AND cabin = class;
        END LOOP;
        INSERT INTO passengers SELECT booked, n - 1, v->>'first_name', v->>'last_name', (v->>'dob')::date
        FROM unnest(people) WITH ORDINALITY AS u (v, n);
        INSERT INTO payments (reservation_id, method_id, amount) SELECT booked, unnest(methods), unnest(amounts);
        FOR n IN 1 .. cardinality(methods) LOOP
            CONTINUE WHEN kinds[n] = 'credit_card';
            UPDATE payment_methods SET balance = CASE kind WHEN 'certificate' THEN 0 ELSE balance - amounts[n] END WHERE id = methods[n];
        END LOOP;
        answer := jsonb_build_object('reservation_id', booked);
    END IF;$$);

-- The old fares and the new ones are locked in one order, so that two customers can swap flights.
CALL write_by_hand('update_reservation_flights', '{reservation_id,cabin,flights,payment_id}', :'flights_are_sound' || $$
    AND p @@ 'strict $.reservation_id.type() == "string" && $.payment_id.type() == "string"'$$, $$
    r record; method record; leg record; fare record; changes int[] := '{}';
    class text; party int; due numeric := 0; delayed boolean := false; kept boolean;
    numbers text[]; days date[]; prices numeric[]; leaves text[]; reaches text[];
    all_numbers text[]; all_days date[]; all_cabins text[]; old_numbers text[]; old_days date[];$$, $$
    class := p->>'cabin';
    SELECT id, origin, destination, flight_type, cabin, cancelled INTO r FROM reservations
    WHERE id = p->>'reservation_id' AND customer_id = ctx->>'customer' FOR NO KEY UPDATE;
    SELECT id, kind, balance INTO method FROM payment_methods
    WHERE id = p->>'payment_id' AND customer_id = ctx->>'customer' FOR NO KEY UPDATE;
    SELECT count(*) INTO party FROM passengers WHERE reservation_id = r.id;
    failed := CASE
        WHEN r.id IS NULL THEN 'own_reservation'
        WHEN method.id IS NULL THEN 'own_payment_method'
        WHEN r.cancelled THEN 'not_cancelled'
        WHEN method.kind = 'certificate' THEN 'no_certificate' END;
    -- One row for each fare that is given back (it has a price), taken (it has a position), or kept (both).
    FOR leg IN SELECT number, day, cabin, max(n) AS n, count(n) AS times, max(price) AS price
               FROM (SELECT f->>'flight_number', (f->>'date')::date, class, n::int, NULL
                     FROM jsonb_array_elements(p->'flights') WITH ORDINALITY AS l (f, n)
                     UNION ALL SELECT flight_number, date, r.cabin, NULL, price FROM legs WHERE reservation_id = r.id
                    ) AS u (number, day, cabin, n, price) GROUP BY 1, 2, 3 ORDER BY 1, 2, 3 LOOP
        EXIT WHEN failed IS NOT NULL;
        SELECT status, price, seats_left, origin, destination INTO fare
        FROM departures d JOIN fares f USING (flight_number, date) JOIN flights ON number = flight_number
        WHERE flight_number = leg.number AND date = leg.day AND cabin = leg.cabin FOR SHARE OF d FOR NO KEY UPDATE OF f;
        kept := leg.n IS NOT NULL AND leg.price IS NOT NULL;
        failed := CASE
            WHEN NOT FOUND THEN 'flight_exists'
            WHEN leg.times > 1 THEN 'schema_conformance'
            WHEN kept THEN NULL
            WHEN leg.n IS NULL THEN CASE WHEN fare.status IN ('flying', 'landed') THEN 'flown_flights_stay' END
            WHEN fare.status <> 'available' THEN 'on_sale'
            WHEN fare.seats_left < party THEN 'seats_left' END;
        IF leg.price IS NOT NULL THEN
            old_numbers := old_numbers || leg.number;
            old_days := old_days || leg.day;
            delayed := delayed OR fare.status = 'delayed';
            due := due - leg.price * party;
        END IF;
        IF leg.n IS NOT NULL THEN
            numbers[leg.n] := leg.number;
            days[leg.n] := leg.day;
            prices[leg.n] := coalesce(leg.price, fare.price);
            leaves[leg.n] := fare.origin;
            reaches[leg.n] := fare.destination;
            due := due + prices[leg.n] * party;
        END IF;
        CONTINUE WHEN kept;
        all_numbers := all_numbers || leg.number;
        all_days := all_days || leg.day;
        all_cabins := all_cabins || leg.cabin;
        changes := changes || CASE WHEN leg.n IS NULL THEN party ELSE -party END;
    END LOOP;
    IF failed IS NULL AND r.cabin = 'basic_economy' THEN
        FOR n IN 1 .. cardinality(numbers) LOOP
            CONTINUE WHEN array_positions(old_numbers, numbers[n]) && array_positions(old_days, days[n]);
            failed := 'basic_economy_is_fixed';
        END LOOP;
    END IF;
    failed := coalesce(failed, CASE
        WHEN r.origin || reaches <> leaves || CASE r.flight_type WHEN 'one_way' THEN r.destination ELSE r.origin END
            OR r.destination <> ALL (reaches) THEN 'connects'
        WHEN due > method.balance THEN 'gift_card_covers' END);
    IF failed IS NULL THEN
        FOR n IN 1 .. cardinality(changes) LOOP
            UPDATE fares SET seats_left = seats_left + changes[n]
            WHERE flight_number = all_numbers[n] AND date = all_days[n] AND cabin = all_cabins[n];
        END LOOP;
        DELETE FROM legs WHERE reservation_id = r.id;
        INSERT INTO legs SELECT r.id, generate_subscripts(numbers, 1) - 1, unnest(numbers), unnest(days), unnest(prices);
        UPDATE reservations SET cabin = class, upset_by_delay = upset_by_delay OR delayed WHERE id = r.id;
        IF due <> 0 THEN
            INSERT INTO payments (reservation_id, method_id, amount) VALUES (r.id, method.id, due);
        END IF;
        IF method.kind = 'gift_card' THEN
            UPDATE payment_methods SET balance = balance - due WHERE id = method.id;
        END IF;
        answer := jsonb_build_object('charged', due);
    END IF;$$);

-- Left to itself, the server would plan the statements over arrays anew for every call.
ALTER FUNCTION book_reservation_by_hand SET plan_cache_mode = force_generic_plan;
ALTER FUNCTION update_reservation_flights_by_hand SET plan_cache_mode = force_generic_plan;

-- Neither side may be quick for checking less: both must refuse each of these changes to a good proposal.
CREATE PROCEDURE verify_refusals(operation text, customer text, good jsonb, changes jsonb) LANGUAGE plpgsql AS $$
DECLARE
    ctx jsonb := jsonb_build_object('tenant', 't1', 'customer', customer);
    change jsonb;
    by_hand text;
BEGIN
    PERFORM bench.verify('the proposal is good', action = 'commit') FROM gate_dry_run(operation, good::text, ctx);
    FOR change IN SELECT jsonb_array_elements(changes) LOOP
        EXECUTE format('SELECT %I($1, $2, gen_random_uuid()::text)', operation || '_by_hand') INTO by_hand USING (good || change)::text, ctx;
        PERFORM bench.verify(format('both refuse %s by one rule, not by %s and %s', change, by_hand, rule), by_hand = rule)
        FROM gate_dry_run(operation, (good || change)::text, ctx);
    END LOOP;
END $$;
