// Finds what cannot work. In the project's own code, every mention counts. Many libraries have an asynchronous
// side that a plugin never enters, so there only what is sure to run counts. The component catches the rest.

import * as unsupported from "../unsupported.mjs";
import { children, isCall, isClass, isFunction } from "./bundle.mjs";

/** The parts of each kind of branch that run whichever way it goes. */
const BEFORE_BRANCHING = {
  IfStatement: ["test"],
  ConditionalExpression: ["test"],
  LogicalExpression: ["left"],
  SwitchStatement: ["discriminant"],
  WhileStatement: ["test"],
  ForStatement: ["init"],
  ForInStatement: ["right"],
  ForOfStatement: ["right"],
  ChainExpression: [],
  LabeledStatement: [],
};

/** Each use has the `name` of what is used and its `node`. One in a library has the project's `call` that leads there. */
export function findUses(bundle, isOwn) {
  const uses = [];
  const libraries = new Libraries(bundle, isOwn);
  for (const node of bundle.nodes) {
    const name = mentioned(bundle, node);
    if (name && isOwn(node)) uses.push({ name, node });
    if (!isCall(node) || !isOwn(node)) continue;
    const use = libraries.useInCall(node);
    if (use) uses.push({ ...use, call: node });
  }
  return [...uses, ...libraries.usesAtLoad(bundle.program)];
}

function mentioned(bundle, node) {
  const parent = bundle.parent(node);
  if (isFunction(node)) return node.async ? "async" : undefined;
  if (node.type === "ImportExpression") return "Promise";
  if (node.type === "AwaitExpression" || node.await) return isInFunction(bundle, node) ? undefined : "await";
  if (isCall(node) && node.callee.object && !isInFunction(bundle, node)) {
    const method = `${bundle.globalName(node.callee.object)}.${node.callee.property.name}`;
    return unsupported.RANDOM.includes(method) ? method : undefined;
  }
  const isOnlyTested = parent?.operator === "typeof" || parent?.operator === "instanceof";
  const name = isOnlyTested ? undefined : bundle.globalName(node);
  return unsupported.GLOBALS.includes(name) || unsupported.ABSENT.has(name) ? name : undefined;
}

/** The value of an instance's field is computed in its constructor. */
function isInFunction(bundle, node) {
  const parent = bundle.parent(node);
  const isField = parent?.type === "PropertyDefinition" && !parent.static;
  return parent !== undefined && (isFunction(parent) || isField || isInFunction(bundle, parent));
}

class Libraries {
  #bundle;
  #isOwn;
  /** The first use in each function that was looked at, if it has one. */
  #uses = new Map();
  #loaded = new Set();

  constructor(bundle, isOwn) {
    this.#bundle = bundle;
    this.#isOwn = isOwn;
  }

  /** What the library function that a call runs is sure to use. */
  useInCall(call) {
    const target = this.#bundle.target(call);
    if (!target || this.#isOwn(target) || this.#bundle.requiredModule(call)) return undefined;
    if (target.async) return { name: "async", node: target };
    if (!this.#uses.has(target) && !target.generator) {
      // This ends a recursion.
      this.#uses.set(target, undefined);
      const uses = sureCalls(target.body).map((inner) => this.#directUse(inner) ?? this.useInCall(inner));
      this.#uses.set(target, uses.find(Boolean));
    }
    return this.#uses.get(target);
  }

  /** What libraries are sure to use at their top level. Promises do work there, since it runs in the build. */
  usesAtLoad(body) {
    const uses = [];
    for (const call of sureCalls(body)) {
      const module = this.#bundle.requiredModule(call);
      if (module && !this.#loaded.has(module)) {
        this.#loaded.add(module);
        uses.push(...this.usesAtLoad(module.body));
      }
      const use = this.#isOwn(call) ? undefined : (this.#directUse(call) ?? this.useInCall(call));
      if (use && !["async", "Promise"].includes(use.name)) uses.push(use);
    }
    return uses;
  }

  #directUse(call) {
    const { callee } = call;
    const isPromiseFunction = callee.object && this.#bundle.globalName(callee.object) === "Promise";
    const name = isPromiseFunction ? "Promise" : this.#bundle.globalName(callee);
    return unsupported.GLOBALS.includes(name) ? { name, node: call } : undefined;
  }
}

/** The calls that are made whenever a node runs, unless something throws. */
function sureCalls(node) {
  if (!node || isFunction(node) || isClass(node)) return [];
  if (node.type === "TryStatement") return node.handler ? [] : sureCalls(node.block);
  if (node.type in BEFORE_BRANCHING) return BEFORE_BRANCHING[node.type].flatMap((part) => sureCalls(node[part]));
  if (node.type === "AssignmentExpression" && ["||=", "&&=", "??="].includes(node.operator)) return [];
  let parts = children(node);
  if (node.type === "BlockStatement") {
    const last = parts.findIndex(mayReturn);
    if (last >= 0) parts = parts.slice(0, last + 1);
  }
  const calls = parts.flatMap(sureCalls);
  return isCall(node) ? [...calls, node] : calls;
}

function mayReturn(node) {
  return node.type === "ReturnStatement" || (!isFunction(node) && children(node).some(mayReturn));
}
