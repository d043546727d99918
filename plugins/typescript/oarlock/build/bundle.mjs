// What the names in one of esbuild's bundles stand for, where that can be told without running it.

const GLOBAL_OBJECTS = ["globalThis", "self", "window", "global"];
/** Longer chains of names are taken for cycles. */
const MAX_STEPS = 32;

export const isFunction = (node) => /^(Arrow)?Function(Declaration|Expression)$/.test(node?.type);
export const isClass = (node) => /^Class(Declaration|Expression)$/.test(node?.type);
export const isCall = (node) => /^(Call|New)Expression$/.test(node?.type);

export function children(node) {
  const values = Object.values(node).flat();
  return values.filter((value) => typeof value?.type === "string");
}

function propertyName(key, computed) {
  return computed || key.type === "Literal" ? key.value : key.name;
}

/** The names that a parameter or a declaration introduces. */
function declaredBy(pattern) {
  if (pattern.type === "Identifier") return [pattern.name];
  if (pattern.type === "AssignmentPattern") return declaredBy(pattern.left);
  if (pattern.type === "Property") return declaredBy(pattern.value);
  return children(pattern).flatMap(declaredBy);
}

/** Blocks need no scopes of their own, since esbuild renames whatever would hide another name that is in use. */
export class Bundle {
  /** Every node, in the order of the source. */
  nodes = [];
  #parents = new Map();
  /** For the program and each function: the values that each of its names is given. `null` is one that is not known. */
  #scopes = new Map();

  constructor(program) {
    this.program = program;
    const pending = [program];
    while (pending.length) {
      const node = pending.pop();
      this.nodes.push(node);
      this.#noteDeclarations(node);
      for (const child of children(node).reverse()) {
        this.#parents.set(child, node);
        pending.push(child);
      }
    }
    for (const node of this.nodes) {
      if (node.type === "AssignmentExpression") this.#valuesOf(node.left)?.push(node.right);
    }
  }

  parent(node) {
    return this.#parents.get(node);
  }

  /** The name of the global that an expression is, such as `fetch` for `globalThis.fetch`. */
  globalName(node) {
    if (node.type === "Identifier") return this.#isReference(node) && !this.#valuesOf(node) ? node.name : undefined;
    const isOfGlobal = node.type === "MemberExpression" && node.object.type === "Identifier";
    if (!isOfGlobal || !GLOBAL_OBJECTS.includes(this.globalName(node.object))) return undefined;
    return propertyName(node.property, node.computed);
  }

  /** The function that a call runs. */
  target(call) {
    const callee = this.#resolve(call.callee, MAX_STEPS);
    const target = isClass(callee) ? this.#method(callee, "constructor", false, MAX_STEPS) : callee;
    return isFunction(target) ? target : undefined;
  }

  /** The function that holds a CommonJS module's top level, if the call is a `require` of one. */
  requiredModule(call) {
    const [definition] = this.#valuesOf(call.callee) ?? [];
    if (definition?.callee?.name !== "__commonJS") return undefined;
    return definition.arguments[0].properties[0].value;
  }

  #noteDeclarations(node) {
    if (node.type === "VariableDeclarator" && node.id.type === "Identifier") {
      this.#declare(this.#scopeOf(node), node.id.name, node.init ? [node.init] : []);
    } else if (node.type === "VariableDeclarator") {
      this.#declareUnknown(this.#scopeOf(node), [node.id]);
    } else if (node.type === "CatchClause" && node.param) {
      this.#declareUnknown(this.#scopeOf(node), [node.param]);
    } else if (/^Import.*Specifier$/.test(node.type)) {
      this.#declareUnknown(this.program, [node.local]);
    }
    if ((isFunction(node) || isClass(node)) && node.id) this.#declare(this.#scopeOf(node), node.id.name, [node]);
    if (isFunction(node)) this.#declareUnknown(node, node.params);
  }

  #declareUnknown(scope, patterns) {
    for (const name of patterns.flatMap(declaredBy)) this.#declare(scope, name, [null]);
  }

  #declare(scope, name, values) {
    const names = this.#scopes.get(scope) ?? new Map();
    names.set(name, [...(names.get(name) ?? []), ...values]);
    this.#scopes.set(scope, names);
  }

  #scopeOf(node) {
    return this.#enclosing(node, isFunction) ?? this.program;
  }

  #enclosing(node, isWanted) {
    let outer = this.parent(node);
    while (outer && !isWanted(outer)) outer = this.parent(outer);
    return outer;
  }

  #valuesOf(node) {
    if (node.type !== "Identifier") return undefined;
    const scope = this.#enclosing(node, (outer) => this.#scopes.get(outer)?.has(node.name));
    return this.#scopes.get(scope)?.get(node.name);
  }

  #isReference(identifier) {
    const parent = this.parent(identifier);
    if (parent.property === identifier || parent.key === identifier) return parent.computed || parent.value === identifier;
    return parent.label !== identifier && !parent.type.endsWith("Specifier");
  }

  /** Follows an expression to a function, a class, an object literal, a `new` or a `require`. */
  #resolve(node, steps) {
    if (!node || steps <= 0) return undefined;
    switch (node.type) {
      case "Identifier": {
        const values = this.#valuesOf(node);
        return values?.length === 1 ? this.#resolve(values[0], steps - 1) : undefined;
      }
      case "SequenceExpression":
        return this.#resolve(node.expressions.at(-1), steps - 1);
      case "MemberExpression":
        return this.#member(this.#resolve(node.object, steps - 1), propertyName(node.property, node.computed), steps - 1);
      case "CallExpression": {
        const module = this.requiredModule(node);
        return (module && this.#resolve(this.#exported(module, "module", "exports"), steps - 1)) ?? node;
      }
      default:
        return node;
    }
  }

  #member(object, name, steps) {
    if (!object || typeof name !== "string") return undefined;
    if (isClass(object)) return this.#method(object, name, true, steps);
    if (object.type === "NewExpression") return this.#method(this.#resolve(object.callee, steps), name, false, steps);
    if (object.type === "ObjectExpression") {
      const last = object.properties.findLast(({ key, computed }) => !key || propertyName(key, computed) === name);
      return last?.kind === "init" ? this.#resolve(last.value, steps) : undefined;
    }
    if (object.type !== "CallExpression") return undefined;
    if (object.callee.name === "__toESM") {
      const exports = this.#resolve(object.arguments[0], steps);
      return this.#member(exports, name, steps - 1) ?? (name === "default" ? exports : undefined);
    }
    const module = this.requiredModule(object);
    return module && this.#resolve(this.#exported(module, "exports", name), steps);
  }

  #method(owner, name, isStatic, steps) {
    if (!isClass(owner) || steps <= 0) return undefined;
    const isIt = (member) => member.key && member.static === isStatic && propertyName(member.key, member.computed) === name;
    const member = owner.body.body.find(isIt);
    if (member) return member.kind === "get" ? undefined : this.#resolve(member.value, steps);
    return this.#method(this.#resolve(owner.superClass, steps), name, isStatic, steps - 1);
  }

  /** What a module's top level last assigns to `exports.NAME` or to `module.exports`. */
  #exported(module, parameter, name) {
    const object = module.params[parameter === "exports" ? 0 : 1]?.name;
    const assignments = module.body.body.map((statement) => statement.expression);
    const isIt = (node) =>
      node?.type === "AssignmentExpression" &&
      node.left.type === "MemberExpression" &&
      node.left.object.name === object &&
      propertyName(node.left.property, node.left.computed) === name;
    return object && assignments.findLast(isIt)?.right;
  }
}
