// One row's run: the arguments of a script, and what it may give back.

// A map whose entries can be read as members too. `get` gives null for an absent key.
function map(get, put) {
  const entries = new Proxy({}, {
    get: (_, key) => typeof key === 'symbol' ? undefined : get(key),
    set: (_, key, value) => { put(key, value); return true; },
    has: (_, key) => typeof key === 'string' && get(key) !== null,
  });
  const methods = {
    get,
    getOrDefault: (key, otherwise) => get('' + key) ?? otherwise,
    containsKey: key => get('' + key) !== null,
    put(key, value) { const old = get('' + key); put('' + key, value); return old; },
  };
  refuse(methods, 'java.util.Map', 'keySet entrySet putAll remove isEmpty containsValue');
  return Object.setPrototypeOf(methods, entries);
}

function withMaps(_, value) {
  if (Array.isArray(value)) return list(value);
  if (value === null || typeof value !== 'object') return value;
  return map(key => Object.hasOwn(value, key) ? value[key] : null, (key, entry) => { value[key] = entry; });
}

let draws = 0;
Math.random = () => host.random(`${column} ${draws++}`);
provide('java.util.UUID', {
  randomUUID() {
    const digit = place => (place === 'y' ? 8 + Math.floor(Math.random() * 4) : Math.floor(Math.random() * 16)).toString(16);
    return 'xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx'.replace(/[xy]/g, digit);
  },
});

// JavaScript cannot have both `text.length` and Java's `text.length()`.
function source(key) {
  const text = JSON.parse(param)[key] ?? '';
  return text.replace(/("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|\.\s*length\s*\(\s*\)/g, (_, string) => string ?? '.length');
}

const [test, then, otherwise] = ['if', 'value', 'else'].map(key => {
  try {
    return new Function('targetColumnName', 'value', 'param', 'resolvedValues', source(key));
  } catch (error) {
    throw `\`${key}\`: ${error}`;
  }
});
const settings = JSON.parse(param, withMaps), resolved = map(host.get, host.put);
const wrappers = { long: BigInt, decimal, date: time => new Instant(time), bytes: bytes => Int8Array.from(bytes), list };

return {
  pool: source('sharedPool'),
  run(value) {
    draws = 0;
    const verdict = test(column, value, settings, resolved);
    if (verdict === true) return then(column, value, settings, resolved);
    if (verdict === false || verdict == null || (typeof verdict === 'string' && verdict.trim() === '')) {
      return otherwise(column, value, settings, resolved);
    }
    throw new TypeError(`\`if\` must return true or false, and returned the ${typeof verdict} ${String(verdict)}`);
  },
  wrap: (kind, content) => wrappers[kind](content),
  unwrap(value) {
    if (typeof value === 'bigint') return ['long', String(value)];
    if (value instanceof Decimal) return ['decimal', String(value)];
    if (value instanceof Instant && !isNaN(value)) return ['date', +value];
    if (value instanceof Int8Array) return ['bytes', Array.from(new Uint8Array(value))];
    if (Array.isArray(value) && Array.from(value).every(item => typeof item === 'string')) return ['list', value];
    throw new TypeError('the result must be text, a number, a boolean, a valid date or a list of strings');
  },
};
