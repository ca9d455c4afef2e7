INSERT INTO orders SELECT concat('t', toString(number % 4)), number, nullIf(number % 10, 0), toDateTime64('2020-01-01', 6, 'UTC') + number FROM numbers(1000);
