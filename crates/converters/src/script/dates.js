// Dates on the run's clock and in its zone, where QuickJS would take the host's.

const Instant = Date;
const local = date => new Instant(date.getTime() + host.offset(date.getTime()));
const fromLocal = time => host.instant(time) ?? NaN;

function parseDate(text) {
  if (/(Z|GMT|UTC|:\d\d\s*[+-]\d\d:?\d\d|\.\d+[+-]\d\d:?\d\d)/.test(text) || /^[\d-]+$/.test(text)) return Instant.parse(text);
  return fromLocal(Instant.parse(text + (/\dT\d/.test(text) ? 'Z' : ' GMT')));
}

function RunDate(...parts) {
  const [first] = parts;
  if (parts.length > 1) return new Instant(fromLocal(Instant.UTC(...parts)));
  return new Instant(parts.length === 0 ? host.now() : typeof first === 'string' ? parseDate(first) : Number(first));
}
RunDate.prototype = define(Instant.prototype, { constructor: RunDate });
globalThis.Date = define(RunDate, { now: host.now, parse: parseDate, UTC: Instant.UTC });
delete globalThis.performance;

for (const part of ['FullYear', 'Month', 'Date', 'Day', 'Hours', 'Minutes', 'Seconds', 'Milliseconds']) {
  define(Instant.prototype, {
    ['get' + part]() { return local(this)['getUTC' + part](); },
    ['set' + part](...values) { return this.setTime(fromLocal(local(this)['setUTC' + part](...values))); },
  });
}
const spellings = {
  toString: 'EEE MMM dd HH:mm:ss zzz yyyy', toDateString: 'EEE MMM dd yyyy', toTimeString: "HH:mm:ss 'GMT'Z",
  toLocaleString: 'yyyy-MM-dd HH:mm:ss', toLocaleDateString: 'yyyy-MM-dd', toLocaleTimeString: 'HH:mm:ss',
};
for (const [method, pattern] of Object.entries(spellings)) {
  define(Instant.prototype, { [method]() { return host.format(pattern, this.getTime()); } });
}
define(Instant.prototype, {
  getYear() { return this.getFullYear() - 1900; },
  getTimezoneOffset() { return -host.offset(this.getTime()) / 60000; },
  before(other) { return this < given(other); },
  after(other) { return this > given(other); },
  compareTo(other) { return Math.sign(this - given(other)); },
  equals(other) { return other instanceof Instant && +this === +other; },
});
refuse(Instant.prototype, 'java.util.Date', 'toInstant toLocalDateTime getClass');

provide('java.util.Date', {}, function (...parts) {
  return parts.length > 1 ? RunDate(parts[0] + 1900, ...parts.slice(1)) : RunDate(...parts);
});
provide('java.lang.System', { currentTimeMillis: host.now });
provide('java.text.SimpleDateFormat', {}, function (pattern) {
  host.format(pattern, 0);
  return {
    __proto__: closed('java.text.SimpleDateFormat'),
    format: date => host.format(pattern, Number(given(date))),
    parse: text => new Instant(host.parse(pattern, '' + given(text))),
    setLenient: isLenient => { if (isLenient) unsupported('a lenient java.text.SimpleDateFormat'); },
  };
});
provide('java.time.LocalDate', {
  now() {
    const today = RunDate();
    return {
      __proto__: closed('java.time.LocalDate'),
      getYear: () => today.getFullYear(),
      getMonthValue: () => today.getMonth() + 1,
      getDayOfMonth: () => today.getDate(),
      getDayOfYear: () => Number(host.format('D', +today)),
      toString: () => today.toLocaleDateString(),
    };
  },
});
