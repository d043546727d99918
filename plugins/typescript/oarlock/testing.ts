import type * as contract from "./contract.ts";
import type { Change, Controller, ModulePlugin } from "./controller.ts";
import { HostError } from "./errors.ts";
import { admit, convert, describe, filter, map, type Plugin, reconcile } from "./exports.ts";
import { FakeKube } from "./fake-kube/index.ts";
import { fakePki } from "./fake-pki.ts";
import { encoded, fakeSecrets, follow, Handles, orInvalid, steps } from "./fake-secrets.ts";
import { checkName, requestFor, type Verdict, type Write } from "./fake-webhooks.ts";
import { connect, type Host } from "./host.ts";
import { json, parse } from "./json.ts";
import { type Kind, type KubeObject, Secret } from "./objects.ts";
import type { EtcdConnection, Fill, HttpRequest, Key, RemoteCluster } from "./types.ts";

export type { Outcome } from "./contract.ts";
export { certificate, signingRequest } from "./fake-pki.ts";
export type { Verdict, Write } from "./fake-webhooks.ts";

const CALLS_OF_CONVERSIONS = ["telemetry.log"];
const CALLS_OF_HOOKS = ["telemetry.log", "telemetry.addToCounter", "telemetry.setGauge", "kube.get", "kube.list"];

/** A host for unit tests, in memory. It checks no grants. An interface passed to the constructor replaces its own. */
export class FakeHost extends FakeKube {
  readonly logs: string[] = [];
  /** The latest value of each gauge and the sum of each counter, by name. */
  readonly metrics: Record<string, number> = {};
  readonly #values = new Handles(this.handles);
  readonly #interfaces: Partial<Host>;
  #parseYaml = (_text: string): unknown => {
    throw new Error("the fake host reads YAML only with a parser: give it one with `onYaml`");
  };

  constructor(interfaces: Partial<Host> = {}) {
    super();
    const telemetry: Host["telemetry"] = {
      log: (_, message) => this.logs.push(message),
      addToCounter: (name, _, amount) => (this.metrics[name] = (this.metrics[name] ?? 0) + Number(amount)),
      setGauge: (name, _, value) => (this.metrics[name] = value),
    };
    const secrets = fakeSecrets(this.#values, {
      secret: (namespace, name, cluster) => this.#secret(namespace, name, cluster),
      parseYaml: (text) => this.#parseYaml(text),
    });
    const pki = fakePki(this.#values, () => this.now);
    this.#interfaces = { kube: this.kube(), secrets, pki, telemetry, ...interfaces };
    this.#connect(this.#interfaces);
  }

  /** What the plugin tells the host. */
  describe<C>(plugin: Plugin<C>, config: NoInfer<C>): contract.Description {
    return parse(json(describe(plugin, { name: "test", version: "0" }, config)));
  }

  /** Stores the object and reconciles it once. */
  reconcile<C, T extends KubeObject>(
    plugin: Controller<C, T>,
    config: NoInfer<C>,
    object: NoInfer<T>,
  ): contract.Outcome {
    return this.#reconcile(plugin, config, undefined, object);
  }

  /** Like `reconcile`, for a module's controller. */
  runController<C, T extends KubeObject>(
    plugin: ModulePlugin<C>,
    config: NoInfer<C>,
    controller: string,
    object: T,
  ): contract.Outcome {
    return this.#reconcile(plugin, config, controller, object);
  }

  /** Calls `deleted`. A plugin that is no module has no name for its controller. */
  runDeleted<C>(plugin: Plugin<C>, config: NoInfer<C>, key: Key, controller?: string): contract.Outcome {
    return parse(reconcile(plugin, this.#request(plugin, config, { ...key, controller })));
  }

  runTimer<C>(plugin: ModulePlugin<C>, config: NoInfer<C>, timer: string): contract.Outcome {
    return parse(reconcile(plugin, this.#request(plugin, config, { timer, name: "" })));
  }

  /** Whether a change of a primary object would be reconciled. */
  runFilter<C, T extends KubeObject>(
    plugin: Plugin<C>,
    config: NoInfer<C>,
    change: Pick<Change<T>, "old" | "new">,
    controller?: string,
  ): boolean {
    const { apiVersion, plural } = this.#primary(plugin, config, controller);
    return filter(plugin, json({ config, controller, apiVersion, plural, ...change }));
  }

  /** The primary objects that a change concerns. */
  runMap<C, T extends KubeObject>(
    plugin: Plugin<C>,
    config: NoInfer<C>,
    change: Change<T>,
    controller?: string,
  ): Key[] {
    return parse(json(map(plugin, this.#request(plugin, config, { controller, ...change }))));
  }

  /** Asks an admission hook about a write, if the API server would. Nothing is stored. A hook that fails throws. */
  runHook<C, T extends KubeObject>(plugin: Plugin<C>, config: NoInfer<C>, hook: string, write: Write<T>): Verdict<T> {
    const { admission = [] } = this.describe(plugin, config);
    const declared = admission.find(({ name }) => name === hook);
    if (!declared) {
      throw new Error(
        `the module has no hook ${hook}: it has ${admission.map(({ name }) => name).join(", ") || "none"}`,
      );
    }
    const request = requestFor(declared, write);
    if (!request) return { object: write.new, denial: undefined, warnings: [] };
    const reply = this.#allowingOnly(CALLS_OF_HOOKS, () => admit(plugin, json({ config, ...request })));
    const { object = request.object, denial, warnings } = parse(json(reply));
    return { object, denial, warnings };
  }

  /** Converts an object from the version in its `apiVersion`. */
  runConversion<C, From extends KubeObject, To extends KubeObject>(
    plugin: Plugin<C>,
    config: NoInfer<C>,
    object: From & { apiVersion: string },
    to: Kind<To>,
  ): To {
    const about = { desiredApiVersion: to.apiVersion, plural: to.plural, objects: [object] };
    const request = this.#request(plugin, config, about);
    const [converted] = this.#allowingOnly(CALLS_OF_CONVERSIONS, () => convert(plugin, request));
    const returned: To = parse(json(converted));
    checkName(object, returned);
    return returned;
  }

  /** Answers HTTP requests. Each header's `value` has its handle's at the end. */
  onHttp(server: (request: HttpRequest, body: Uint8Array) => { status: number; body?: string | Uint8Array }): void {
    const send = (text: string, given: Uint8Array) => {
      const request: HttpRequest = parse(text);
      const headers = request.headers?.map(({ name, value = "", handle }) => ({
        name,
        value: handle === undefined ? value : value + this.#values.text(handle),
      }));
      const sent = request.body === undefined ? given : this.#values.get(request.body);
      const { status, body = "" } = server({ ...request, headers }, sent);
      return json({ status, headers: [], body: this.#values.add(body) });
    };
    this.#interfaces.http = { send };
  }

  /** Answers etcd calls, with the fields of the reply that the operation fills. */
  onEtcd(server: (connection: EtcdConnection, request: contract.EtcdRequest) => Partial<contract.EtcdReply>): void {
    const blank = { members: [], entries: [], more: false, changed: false };
    this.#interfaces.etcd = {
      call: (connection, request) => json({ ...blank, ...server(parse(connection), parse(request)) }),
    };
  }

  /** Answers a renderer's name and the filled input with the output. */
  onRender(renderer: (name: string, input: unknown) => string | Uint8Array): void {
    const render = (name: string, text: string, options: string) => {
      const input = parse(text);
      for (const fill of parse(options).fill ?? []) this.#fill(input, fill);
      return json({ format: name, data: this.#values.add(renderer(name, input)) });
    };
    this.#interfaces.render = { render };
  }

  /** Reads the YAML behind handles, as `parse` of the package `yaml` does. */
  onYaml(parser: (text: string) => unknown): void {
    this.#parseYaml = (text) => orInvalid("YAML", () => parser(text));
  }

  #connect(interfaces: Partial<Host>): void {
    connect(interfaces, () => new Date(this.now));
  }

  #allowingOnly<T>(calls: string[], run: () => T): T {
    const limit = (name: string, functions: object) =>
      new Proxy(functions, {
        get(_, key: string) {
          if (calls.includes(`${name}.${key}`)) return Reflect.get(functions, key).bind(functions);
          throw new HostError("Denied", `this webhook cannot call ${name}.${key}`);
        },
      });
    const limited = Object.entries(this.#interfaces).map(([name, functions]) => [name, limit(name, functions)]);
    this.#connect(Object.fromEntries(limited));
    try {
      return run();
    } finally {
      this.#connect(this.#interfaces);
    }
  }

  #primary<C>(plugin: Plugin<C>, config: C, controller: string | undefined): contract.Watch {
    const { primary, controllers = [] } = this.describe(plugin, config);
    const found = controller ? controllers.find(({ name }) => name === controller)?.primary : primary;
    if (found) return found;
    throw new Error(
      `name one of the module's controllers: ${controllers.map(({ name }) => name).join(", ") || "it has none"}`,
    );
  }

  #reconcile<C>(plugin: Plugin<C>, config: C, controller: string | undefined, object: KubeObject): contract.Outcome {
    const { apiVersion, plural } = this.#primary(plugin, config, controller);
    const stored = this.put({ apiVersion, plural }, object);
    const { namespace, name } = object.metadata;
    return parse(reconcile(plugin, json({ config, controller, namespace, name, object: stored })));
  }

  /** The host runs nothing of a plugin whose `describe` fails. */
  #request<C>(plugin: Plugin<C>, config: C, about: object): string {
    this.describe(plugin, config);
    return json({ config, ...about });
  }

  #secret(namespace: string, name: string, cluster?: RemoteCluster): Secret {
    const objects = cluster ? this.remote(this.#values.text(cluster.kubeconfig), cluster.context) : this;
    const secret = objects.get(Secret, namespace, name);
    if (!secret) throw new HostError("NotFound", `the Secret ${namespace}/${name} does not exist`);
    return secret;
  }

  #fill(input: unknown, { pointer, handle, base64 }: Fill): void {
    const path = steps(pointer);
    try {
      follow(input, path);
    } catch {
      throw new HostError("Invalid", `the input has nothing at ${pointer}`);
    }
    const parent = follow(input, path.slice(0, -1)) as Record<string, unknown>;
    parent[path.at(-1) ?? ""] = encoded(this.#values.get(handle), base64 ? "base64" : undefined);
  }
}
