-- The airline desk's six tools. Above each contract is the policy that it enforces.
--
-- As at the retail desk, each lock's "owner" keeps the agent to the customer who is signed in, a
-- "repairable" refusal says how to mend the call, and one with "disclose" says why it cannot be done.
\set signed_in '{"type": "object", "required": ["customer"], "properties": {"customer": {"type": "string"}, "actor": {"type": "string"}, "tenant": {"type": "string"}}}'

-- Up to five passengers share one cabin, on flights that are on sale, have room, and make up the trip.
-- Bags past the allowance cost $50 each, and insurance $30 a passenger. The price is paid exactly,
-- from the customer's profile: with at most one certificate, one credit card and three gift cards.
-- What is left of a certificate is lost.
SELECT gate_define('book_reservation', '1', context => :'signed_in', max_attempts => 5,
    description => 'Book a trip. Ask the customer to confirm the details first.',
    schema => $${
        "title": "Book a trip", "type": "object",
        "required": ["user_id", "origin", "destination", "flight_type", "cabin", "flights", "passengers",
                     "payment_methods", "total_baggages", "nonfree_baggages", "insurance"],
        "properties": {
            "user_id": {"title": "Customer", "type": "string"},
            "origin": {"title": "From", "type": "string"},
            "destination": {"title": "To", "type": "string"},
            "flight_type": {"title": "Trip", "type": "string", "enum": ["one_way", "round_trip"]},
            "cabin": {"title": "Cabin", "type": "string", "enum": ["basic_economy", "economy", "business"]},
            "flights": {"title": "Flights, in order", "type": "array", "maxItems": 8, "uniqueItems": true, "items": {
                "type": "object", "required": ["flight_number", "date"],
                "properties": {
                    "flight_number": {"title": "Flight", "type": "string"},
                    "date": {"title": "Date", "type": "string", "format": "date"}}}},
            "passengers": {"title": "Passengers", "type": "array", "maxItems": 5, "uniqueItems": true, "items": {
                "type": "object", "required": ["first_name", "last_name", "dob"],
                "properties": {
                    "first_name": {"title": "First name", "type": "string", "minLength": 1, "maxLength": 100},
                    "last_name": {"title": "Last name", "type": "string", "minLength": 1, "maxLength": 100},
                    "dob": {"title": "Date of birth", "type": "string", "format": "date"}}}},
            "payment_methods": {"title": "Payments", "type": "array", "maxItems": 10, "items": {
                "type": "object", "required": ["payment_id", "amount"],
                "properties": {
                    "payment_id": {"title": "Payment method", "type": "string"},
                    "amount": {"title": "Amount", "type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01}}}},
            "total_baggages": {"title": "Checked bags", "type": "integer", "minimum": 0, "maximum": 50},
            "nonfree_baggages": {"title": "Bags to pay for", "type": "integer", "minimum": 0, "maximum": 50},
            "insurance": {"title": "Insurance", "type": "string", "enum": ["yes", "no"]}}}$$,
    steps => ARRAY[
        -- One conversation may book several trips, but not the same trip for the same people twice.
        gate_target('jsonb_build_array(p.origin, p.destination, p.passengers)'),
        gate_each('leg', 'p.flights'),
        gate_each('person', 'p.passengers'),
        gate_each('pay', 'p.payment_methods'),
        gate_lock('c', 'customers', 'c.id = p.user_id', owner => 'c.id = ctx.customer', mode => 'share',
            rule => 'own_profile', repairable => true,
            detail => $$format('Use the id of the customer who is signed in, %s.', ctx.customer)$$),
        gate_lock('departure', 'departures', 'departure.flight_number = leg.flight_number AND departure.date = leg.date',
            owner => 'true', mode => 'share', rule => 'flight_exists', repairable => true,
            detail => $$'There is no such flight on that day. Search for flights, and choose one of those.'$$),
        gate_lock('fare', 'fares', 'fare.flight_number = departure.flight_number AND fare.date = departure.date AND fare.cabin = p.cabin',
            owner => 'true', rule => 'cabin_exists', repairable => true,
            detail => $$'The flight has no such cabin. Choose another flight or cabin.'$$),
        gate_lock('method', 'payment_methods', 'method.id = pay.payment_id', owner => 'method.customer_id = c.id',
            rule => 'own_payment_method', repairable => true,
            detail => $$'Use payment methods from this customer''s profile.'$$),
        gate_read('flight', 'SELECT origin, destination FROM flights WHERE number = leg.flight_number'),
        gate_read('onward', $$SELECT origin FROM flights WHERE number = p.flights -> (leg.index + 1) ->> 'flight_number'$$),
        gate_read('allowance', 'SELECT bags FROM bag_allowances WHERE membership = c.membership AND cabin = p.cabin'),
        gate_total('arrivals', '(flight.destination = p.destination)::integer'),
        gate_total('tickets', 'fare.price'),
        gate_total('paid', 'pay.amount'),
        gate_total('certificates', $$(method.kind = 'certificate')::integer$$),
        gate_total('credit_cards', $$(method.kind = 'credit_card')::integer$$),
        gate_total('gift_cards', $$(method.kind = 'gift_card')::integer$$),
        gate_let('party', 'jsonb_array_length(p.passengers)'),
        gate_let('last_stop', $$CASE p.flight_type WHEN 'one_way' THEN p.destination ELSE p.origin END$$),
        gate_let('next_stop', 'coalesce(onward.origin, last_stop.value)'),
        gate_let('extra_bags', 'greatest(p.total_baggages - allowance.bags * party.value, 0)'),
        gate_let('premium', $$CASE p.insurance WHEN 'yes' THEN 30 ELSE 0 END$$),
        gate_let('cost', '(tickets.value + premium.value) * party.value + 50 * extra_bags.value'),

        gate_rule('on_sale', 'semantic', $$departure.status = 'available'$$, repairable => true,
            detail => $$format('Flight %s is "%s" on that day. Choose one that is available.', leg.flight_number, departure.status)$$),
        gate_rule('starts_at_origin', 'business', 'flight.origin = p.origin', only_if => 'leg.index = 0', repairable => true,
            detail => $$format('The trip starts at %s. List all of its flights, in order.', p.origin)$$),
        gate_rule('connects', 'business', 'flight.destination = next_stop.value', repairable => true,
            detail => $$format('Flight %s lands at %s, not %s. List all of the trip''s flights, in order.',
                               leg.flight_number, flight.destination, next_stop.value)$$),
        gate_rule('reaches_destination', 'business', 'arrivals.value > 0', repairable => true,
            detail => $$format('The trip is to %s. Choose flights that go there.', p.destination)$$),
        gate_rule('seats_left', 'business', 'party.value <= fare.seats_left', repairable => true,
            detail => $$format('Flight %s has %s seats left in that cabin. Choose another flight or cabin.', leg.flight_number, fare.seats_left)$$),
        gate_rule('bags_counted', 'business', 'p.nonfree_baggages = extra_bags.value', repairable => true,
            detail => $$format('%s bags are free. Set nonfree_baggages to %s.', allowance.bags * party.value, extra_bags.value)$$),
        gate_rule('payment_mix', 'business', 'certificates.value <= 1 AND credit_cards.value <= 1 AND gift_cards.value <= 3',
            repairable => true, detail => $$'Use at most one certificate, one credit card and three gift cards.'$$),
        gate_rule('balance_covers', 'business', 'pay.amount <= method.balance',
            only_if => $$method.kind <> 'credit_card'$$, repairable => true,
            detail => $$format('%s has $%s. Pay the rest in another way.', method.id, method.balance)$$),
        gate_rule('paid_exactly', 'business', 'paid.value = cost.value', repairable => true,
            detail => $$format('The price is $%s, not $%s. Make the payments add up to it.', cost.value, paid.value)$$),

        gate_effect($$INSERT INTO reservations (customer_id, origin, destination, flight_type, cabin, bags, paid_bags, insured, booked_at)
                      VALUES (c.id, p.origin, p.destination, p.flight_type, p.cabin, p.total_baggages, extra_bags.value,
                              p.insurance = 'yes', gate.now)
                      RETURNING id AS reservation_id$$, name => 'booked'),
        gate_effect('INSERT INTO legs VALUES (booked.reservation_id, leg.index, fare.flight_number, fare.date, fare.price)'),
        gate_effect('UPDATE fares SET seats_left = seats_left - party.value
                     WHERE flight_number = fare.flight_number AND date = fare.date AND cabin = fare.cabin'),
        gate_effect('INSERT INTO passengers VALUES (booked.reservation_id, person.index, person.first_name, person.last_name, person.dob)'),
        gate_effect('INSERT INTO payments (reservation_id, method_id, amount) VALUES (booked.reservation_id, method.id, pay.amount)'),
        gate_effect($$UPDATE payment_methods SET balance = CASE kind WHEN 'certificate' THEN 0 ELSE balance - pay.amount END
                      WHERE id = method.id$$, only_if => $$method.kind <> 'credit_card'$$)]);

-- Flights can be changed, except in basic economy, if the trip keeps its origin, destination and type.
-- The cabin can always be changed, for all flights together. A flight that is kept in its cabin keeps
-- its price; any other must be on sale and have room. A flight that has left cannot be given back.
-- The difference goes on a credit card, or on a gift card that covers it.
SELECT gate_define('update_reservation_flights', '1', context => :'signed_in', repeatable => true, max_attempts => 5,
    description => 'Change a reservation''s flights or cabin. List every flight, also those that stay. Ask the customer to confirm first.',
    schema => $${
        "title": "Change flights", "type": "object", "required": ["reservation_id", "cabin", "flights", "payment_id"],
        "properties": {
            "reservation_id": {"title": "Reservation", "type": "string"},
            "cabin": {"title": "Cabin", "type": "string", "enum": ["basic_economy", "economy", "business"]},
            "flights": {"title": "All flights, in order", "type": "array", "maxItems": 8, "uniqueItems": true, "items": {
                "type": "object", "required": ["flight_number", "date"],
                "properties": {
                    "flight_number": {"title": "Flight", "type": "string"},
                    "date": {"title": "Date", "type": "string", "format": "date"}}}},
            "payment_id": {"title": "Payment method for the difference", "type": "string"}}}$$,
    steps => ARRAY[
        gate_each('leg', 'p.flights'),
        gate_lock('r', 'reservations', 'r.id = p.reservation_id', owner => 'r.customer_id = ctx.customer',
            rule => 'own_reservation', repairable => true,
            detail => $$'Use the id of one of this customer''s reservations.'$$),
        gate_lock_all('old_leg', 'legs', 'old_leg.reservation_id = r.id', owner => 'true'),
        gate_lock('old_departure', 'departures', 'old_departure.flight_number = old_leg.flight_number AND old_departure.date = old_leg.date',
            owner => 'true', mode => 'share'),
        gate_lock('departure', 'departures', 'departure.flight_number = leg.flight_number AND departure.date = leg.date',
            owner => 'true', mode => 'share', rule => 'flight_exists', repairable => true,
            detail => $$'There is no such flight on that day. Search for flights, and choose one of those.'$$),
        gate_lock('fare', 'fares', 'fare.flight_number = departure.flight_number AND fare.date = departure.date AND fare.cabin = p.cabin',
            owner => 'true', rule => 'cabin_exists', repairable => true,
            detail => $$'The flight has no such cabin. Choose another flight or cabin.'$$),
        gate_lock('method', 'payment_methods', 'method.id = p.payment_id', owner => 'method.customer_id = ctx.customer',
            rule => 'own_payment_method', repairable => true,
            detail => $$'Use a payment method from this customer''s profile.'$$),
        gate_read('party', 'SELECT count(*) AS size FROM passengers WHERE reservation_id = r.id'),
        gate_read('booked', 'SELECT price FROM legs WHERE reservation_id = r.id AND flight_number = leg.flight_number AND date = leg.date'),
        gate_read('flight', 'SELECT origin, destination FROM flights WHERE number = leg.flight_number'),
        gate_read('onward', $$SELECT origin FROM flights WHERE number = p.flights -> (leg.index + 1) ->> 'flight_number'$$),
        gate_let('kept', 'booked.price IS NOT NULL AND p.cabin = r.cabin'),
        gate_let('ticket', 'CASE WHEN kept.value THEN booked.price ELSE fare.price END'),
        gate_total('arrivals', '(flight.destination = r.destination)::integer'),
        gate_total('new_tickets', 'ticket.value'),
        gate_total('old_tickets', 'old_leg.price'),
        gate_total('flown', $$(old_departure.status IN ('flying', 'landed'))::integer$$),
        gate_total('flown_and_kept', $$(departure.status IN ('flying', 'landed') AND kept.value)::integer$$),
        gate_total('delays', $$(old_departure.status = 'delayed')::integer$$),
        gate_let('last_stop', $$CASE r.flight_type WHEN 'one_way' THEN r.destination ELSE r.origin END$$),
        gate_let('next_stop', 'coalesce(onward.origin, last_stop.value)'),
        gate_let('due', '(new_tickets.value - old_tickets.value) * party.size'),

        gate_rule('on_sale', 'semantic', $$kept.value OR departure.status = 'available'$$, repairable => true,
            detail => $$format('Flight %s is "%s" on that day. Choose one that is available, or keep it in its cabin.', leg.flight_number, departure.status)$$),
        gate_rule('not_cancelled', 'business', 'NOT r.cancelled', disclose => true,
            detail => $$'The reservation has been cancelled.'$$),
        gate_rule('basic_economy_is_fixed', 'business', 'booked.price IS NOT NULL',
            only_if => $$r.cabin = 'basic_economy'$$, repairable => true,
            detail => $$'The flights of a basic economy reservation cannot be changed. Keep them, and change only the cabin.'$$),
        gate_rule('starts_at_origin', 'business', 'flight.origin = r.origin', only_if => 'leg.index = 0', repairable => true,
            detail => $$format('The trip starts at %s. List all of its flights, in order.', r.origin)$$),
        gate_rule('connects', 'business', 'flight.destination = next_stop.value', repairable => true,
            detail => $$format('Flight %s lands at %s, not %s. List all of the trip''s flights, in order.',
                               leg.flight_number, flight.destination, next_stop.value)$$),
        gate_rule('reaches_destination', 'business', 'arrivals.value > 0', repairable => true,
            detail => $$format('The trip is to %s. Choose flights that go there.', r.destination)$$),
        gate_rule('flown_flights_stay', 'business', 'flown_and_kept.value = flown.value', repairable => true,
            detail => $$'Keep each flight that has left, in its cabin.'$$),
        gate_rule('seats_left', 'business', 'kept.value OR party.size <= fare.seats_left', repairable => true,
            detail => $$format('Flight %s has %s seats left in that cabin. Choose another flight or cabin.', leg.flight_number, fare.seats_left)$$),
        gate_rule('no_certificate', 'business', $$method.kind <> 'certificate'$$, repairable => true,
            detail => $$'A certificate cannot pay for a change. Choose a credit card or a gift card.'$$),
        gate_rule('gift_card_covers', 'business', 'due.value <= method.balance',
            only_if => $$method.kind = 'gift_card'$$, repairable => true,
            detail => $$format('The gift card has $%s, and $%s is due. Choose another payment method.', method.balance, due.value)$$),

        gate_effect('UPDATE fares SET seats_left = seats_left + party.size
                     WHERE flight_number = old_leg.flight_number AND date = old_leg.date AND cabin = r.cabin'),
        gate_effect('UPDATE fares SET seats_left = seats_left - party.size
                     WHERE flight_number = fare.flight_number AND date = fare.date AND cabin = fare.cabin'),
        gate_effect('DELETE FROM legs WHERE reservation_id = r.id AND position = old_leg.position'),
        gate_effect('INSERT INTO legs VALUES (r.id, leg.index, fare.flight_number, fare.date, ticket.value)'),
        gate_effect('UPDATE reservations SET cabin = p.cabin, upset_by_delay = upset_by_delay OR delays.value > 0
                     WHERE id = r.id RETURNING due.value AS charged'),
        gate_effect('INSERT INTO payments (reservation_id, method_id, amount) VALUES (r.id, method.id, due.value)',
            only_if => 'due.value <> 0'),
        gate_effect('UPDATE payment_methods SET balance = balance - due.value WHERE id = method.id',
            only_if => $$method.kind = 'gift_card'$$)]);

-- Checked bags can be added, but not removed. Each one past the allowance that is not yet paid for
-- costs $50, on a credit card or on a gift card that covers it.
SELECT gate_define('update_reservation_baggages', '1', context => :'signed_in', repeatable => true,
    description => 'Add checked bags to a reservation. Give the new totals. Ask the customer to confirm first.',
    schema => $${
        "title": "Add bags", "type": "object",
        "required": ["reservation_id", "total_baggages", "nonfree_baggages", "payment_id"],
        "properties": {
            "reservation_id": {"title": "Reservation", "type": "string"},
            "total_baggages": {"title": "Checked bags", "type": "integer", "minimum": 0, "maximum": 50},
            "nonfree_baggages": {"title": "Bags to pay for", "type": "integer", "minimum": 0, "maximum": 50},
            "payment_id": {"title": "Payment method", "type": "string"}}}$$,
    steps => ARRAY[
        gate_lock('r', 'reservations', 'r.id = p.reservation_id', owner => 'r.customer_id = ctx.customer',
            rule => 'own_reservation', repairable => true,
            detail => $$'Use the id of one of this customer''s reservations.'$$),
        gate_lock('method', 'payment_methods', 'method.id = p.payment_id', owner => 'method.customer_id = ctx.customer',
            rule => 'own_payment_method', repairable => true,
            detail => $$'Use a payment method from this customer''s profile.'$$),
        gate_read('party', 'SELECT count(*) AS size FROM passengers WHERE reservation_id = r.id'),
        gate_read('allowance', 'SELECT bags FROM bag_allowances JOIN customers USING (membership)
                                WHERE id = r.customer_id AND cabin = r.cabin'),
        gate_let('extra_bags', 'greatest(p.total_baggages - allowance.bags * party.size, 0)'),
        gate_let('due', '50 * greatest(extra_bags.value - r.paid_bags, 0)'),

        gate_rule('not_cancelled', 'business', 'NOT r.cancelled', disclose => true,
            detail => $$'The reservation has been cancelled.'$$),
        gate_rule('bags_only_added', 'business', 'p.total_baggages >= r.bags', repairable => true,
            detail => $$format('Bags cannot be removed. Set total_baggages to %s or more.', r.bags)$$),
        gate_rule('bags_counted', 'business', 'p.nonfree_baggages = extra_bags.value', repairable => true,
            detail => $$format('%s bags are free. Set nonfree_baggages to %s.', allowance.bags * party.size, extra_bags.value)$$),
        gate_rule('no_certificate', 'business', $$method.kind <> 'certificate'$$, repairable => true,
            detail => $$'A certificate cannot pay for a change. Choose a credit card or a gift card.'$$),
        gate_rule('gift_card_covers', 'business', 'due.value <= method.balance',
            only_if => $$method.kind = 'gift_card'$$, repairable => true,
            detail => $$format('The gift card has $%s, and $%s is due. Choose another payment method.', method.balance, due.value)$$),

        gate_effect('UPDATE reservations SET bags = p.total_baggages, paid_bags = greatest(paid_bags, extra_bags.value)
                     WHERE id = r.id RETURNING due.value AS charged'),
        gate_effect('INSERT INTO payments (reservation_id, method_id, amount) VALUES (r.id, method.id, due.value)',
            only_if => 'due.value > 0'),
        gate_effect('UPDATE payment_methods SET balance = balance - due.value WHERE id = method.id',
            only_if => $$method.kind = 'gift_card'$$)]);

-- The passengers can be changed, but not their number.
SELECT gate_define('update_reservation_passengers', '1', context => :'signed_in', repeatable => true,
    description => 'Change who travels on a reservation. List every passenger. Ask the customer to confirm first.',
    schema => $${
        "title": "Change passengers", "type": "object", "required": ["reservation_id", "passengers"],
        "properties": {
            "reservation_id": {"title": "Reservation", "type": "string"},
            "passengers": {"title": "All passengers", "type": "array", "maxItems": 5, "uniqueItems": true, "items": {
                "type": "object", "required": ["first_name", "last_name", "dob"],
                "properties": {
                    "first_name": {"title": "First name", "type": "string", "minLength": 1, "maxLength": 100},
                    "last_name": {"title": "Last name", "type": "string", "minLength": 1, "maxLength": 100},
                    "dob": {"title": "Date of birth", "type": "string", "format": "date"}}}}}}$$,
    steps => ARRAY[
        gate_each('person', 'p.passengers'),
        gate_lock('r', 'reservations', 'r.id = p.reservation_id', owner => 'r.customer_id = ctx.customer',
            rule => 'own_reservation', repairable => true,
            detail => $$'Use the id of one of this customer''s reservations.'$$),
        gate_read('party', 'SELECT count(*) AS size FROM passengers WHERE reservation_id = r.id'),

        gate_rule('not_cancelled', 'business', 'NOT r.cancelled', disclose => true,
            detail => $$'The reservation has been cancelled.'$$),
        gate_rule('same_number', 'business', 'jsonb_array_length(p.passengers) = party.size', repairable => true,
            detail => $$format('The number of passengers cannot change. List %s.', party.size)$$),

        gate_effect('UPDATE passengers SET first_name = person.first_name, last_name = person.last_name, born = person.dob
                     WHERE reservation_id = r.id AND position = person.index')]);

-- A trip of which no flight has left can be cancelled: within 24 hours of booking, if the airline
-- cancelled a flight, in business class, or with insurance. Each payment goes back the way it came,
-- some days later. The tool takes no reason, so whether the insurance covers it is left to the agent.
SELECT gate_define('cancel_reservation', '1', context => :'signed_in',
    description => 'Cancel a whole reservation and refund it. Insurance covers only illness and weather. Ask the customer to confirm first.',
    schema => $${
        "title": "Cancel a trip", "type": "object", "required": ["reservation_id"],
        "properties": {"reservation_id": {"title": "Reservation", "type": "string"}}}$$,
    steps => ARRAY[
        gate_lock('r', 'reservations', 'r.id = p.reservation_id', owner => 'r.customer_id = ctx.customer',
            rule => 'own_reservation', repairable => true,
            detail => $$'Use the id of one of this customer''s reservations.'$$),
        gate_lock_all('leg', 'legs', 'leg.reservation_id = r.id', owner => 'true', mode => 'share'),
        gate_lock('departure', 'departures', 'departure.flight_number = leg.flight_number AND departure.date = leg.date',
            owner => 'true', mode => 'share'),
        gate_lock('fare', 'fares', 'fare.flight_number = leg.flight_number AND fare.date = leg.date AND fare.cabin = r.cabin',
            owner => 'true'),
        gate_lock_all('payment', 'payments', 'payment.reservation_id = r.id', owner => 'true', mode => 'share'),
        gate_read('party', 'SELECT count(*) AS size FROM passengers WHERE reservation_id = r.id'),
        gate_total('refund', 'payment.amount'),
        gate_total('called_off', $$(departure.status = 'cancelled')::integer$$),
        gate_total('delays', $$(departure.status = 'delayed')::integer$$),

        gate_rule('not_cancelled', 'business', 'NOT r.cancelled', disclose => true,
            detail => $$'The reservation has been cancelled.'$$),
        gate_rule('not_flown', 'business', $$departure.status NOT IN ('flying', 'landed')$$, disclose => true,
            detail => $$format('Flight %s has left. Transfer the customer to a person.', leg.flight_number)$$),
        gate_rule('may_cancel', 'business', disclose => true,
            expr => $$gate.now - r.booked_at <= '24 hours' OR called_off.value > 0 OR r.cabin = 'business' OR r.insured$$,
            detail => $$'After 24 hours, only a trip in business class, with insurance or with a cancelled flight can be cancelled.'$$),

        gate_effect('UPDATE reservations SET cancelled = true, upset_by_delay = upset_by_delay OR delays.value > 0
                     WHERE id = r.id RETURNING refund.value AS refunded'),
        gate_effect('UPDATE fares SET seats_left = seats_left + party.size
                     WHERE flight_number = fare.flight_number AND date = fare.date AND cabin = fare.cabin'),
        gate_effect('INSERT INTO payments (reservation_id, method_id, amount) VALUES (r.id, payment.method_id, -payment.amount)')]);

-- Silver and gold members, and those who fly business or are insured, can be compensated: with $100 a
-- passenger for a cancelled flight, or $50 a passenger for a delayed one once the reservation has been
-- changed or cancelled. Nobody gets more than their reservations have earned.
SELECT gate_define('send_certificate', '1', context => :'signed_in',
    description => 'Compensate a customer who has asked for it, for a cancelled or delayed flight.',
    schema => $${
        "title": "Send a certificate", "type": "object", "required": ["user_id", "amount"],
        "properties": {
            "user_id": {"title": "Customer", "type": "string"},
            "amount": {"title": "Amount", "type": "number", "exclusiveMinimum": 0}}}$$,
    steps => ARRAY[
        gate_lock('c', 'customers', 'c.id = p.user_id', owner => 'c.id = ctx.customer',
            rule => 'own_profile', repairable => true,
            detail => $$format('Use the id of the customer who is signed in, %s.', ctx.customer)$$),
        gate_lock_all('r', 'reservations', 'r.customer_id = c.id', owner => 'true', mode => 'share', max => 1000),
        gate_read('party', 'SELECT count(*) AS size FROM passengers WHERE reservation_id = r.id'),
        gate_read('trip', $$SELECT bool_or(status = 'cancelled') AS called_off
                            FROM legs JOIN departures USING (flight_number, date) WHERE reservation_id = r.id$$),
        gate_read('given', 'SELECT coalesce(sum(amount), 0) AS total FROM compensations WHERE customer_id = c.id'),
        gate_let('earns', $$CASE WHEN c.membership = 'regular' AND r.cabin <> 'business' AND NOT r.insured THEN 0
                                 WHEN trip.called_off THEN 100 * party.size
                                 WHEN r.upset_by_delay THEN 50 * party.size
                                 ELSE 0 END$$),
        gate_total('earned', 'earns.value'),
        gate_total('matches', '(earns.value = p.amount)::integer'),
        gate_let('owed', 'earned.value - given.total'),

        gate_rule('compensation_due', 'business', 'owed.value > 0', disclose => true,
            detail => $$'Nothing is due. It takes a silver or gold member, business class or insurance; and a cancelled '
                     || 'flight, or a delayed one whose reservation has since been changed or cancelled.'$$),
        gate_rule('right_amount', 'business', 'matches.value > 0 AND p.amount <= owed.value',
            only_if => 'owed.value > 0', repairable => true,
            detail => $$format('Give $100 a passenger for a cancelled flight, or $50 for a delayed one. $%s is due in all.', owed.value)$$),

        gate_effect($$INSERT INTO payment_methods VALUES ('certificate_' || gate.receipt_id, c.id, 'certificate', p.amount)
                      RETURNING id AS certificate_id$$, name => 'issued'),
        gate_effect('INSERT INTO compensations VALUES (issued.certificate_id, c.id, p.amount)')]);
