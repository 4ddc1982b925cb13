// The names of Java. One that is not provided stops the job, since every row would meet it.

function unsupported(name) {
  const reason = `${name} is not among the Java calls that scripts can make here; use JavaScript for it`;
  host.breach(reason);
  throw new ReferenceError(reason);
}

// A prototype for what has no members but its own. Only a miss pays for the proxy.
function closed(name) {
  const isProbe = key => typeof key === 'symbol' || key === 'toJSON' || key in Object.prototype;
  return new Proxy({}, { get: (_, key) => isProbe(key) ? Object.prototype[key] : unsupported(`${name}.${key}`) });
}

// A package that is not provided, which waits for the class so that it can name it.
function missing(name) {
  const get = (_, key) => /^[a-z]/.test(String(key)) ? missing(`${name}.${key}`) : unsupported(`${name}.${String(key)}`);
  return new Proxy(() => unsupported(name), { get });
}

const classes = new Map();

function provide(name, statics, constructor = function () { unsupported(`new ${name}`); }) {
  const path = name.split('.'), last = path.pop();
  const parent = path.reduce((outer, key, depth) => {
    if (!Object.hasOwn(outer, key)) define(outer, { [key]: Object.create(missing(path.slice(0, depth + 1).join('.'))) });
    return outer[key];
  }, globalThis);
  define(parent, { [last]: Object.setPrototypeOf(define(constructor, statics), closed(name)) });
  classes.set(name, constructor);
}

// Adds members that `for in` does not list.
function define(object, members) {
  for (const [key, value] of Object.entries(members)) {
    Object.defineProperty(object, key, { value, writable: true, configurable: true });
  }
  return object;
}

function refuse(prototype, name, methods) {
  for (const method of methods.split(' ')) define(prototype, { [method]: () => unsupported(`${name}.${method}`) });
}

function given(value) {
  if (value === null || value === undefined) throw new TypeError('java.lang.NullPointerException');
  return value;
}

for (const root of ['javax', 'com', 'org', 'cn', 'net']) globalThis[root] = missing(root);
for (const name of ['importPackage', 'importClass', 'JavaImporter', 'load', 'print']) globalThis[name] = () => unsupported(name);
globalThis.Packages = globalThis;
globalThis.Java = define(Object.create(closed('Java')), {
  type: name => classes.get(name) ?? unsupported(name),
  to: items => Array.from(items),
  from: items => Array.from(items),
});

function list(items) {
  return define(Array.from(items), {
    add(item) { this.push(item); return true; },
    addAll(more) { this.push(...more); return true; },
    get(index) { if (index in this) return this[index]; throw new RangeError(`the list has no index ${index}`); },
    size() { return this.length; },
    isEmpty() { return this.length === 0; },
    contains(item) { return this.includes(item); },
  });
}

provide('java.util.ArrayList', {}, function (items) { return list(Array.isArray(items) ? items : []); });
provide('java.util.Arrays', { asList: (...items) => list(items.length === 1 && Array.isArray(items[0]) ? items[0] : items) });
