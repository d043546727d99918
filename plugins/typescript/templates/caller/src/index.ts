import { ConfigMap, controller, done, render, Secret, secrets } from "oarlock";

/** `renderer` is the name of the renderer's Plugin. */
type Config = { renderer: string };

/** For each labelled ConfigMap, has a renderer make a script, and stores it in a Secret. */
export default controller<Config, ConfigMap>({
  describe({ renderer }) {
    if (typeof renderer !== "string") throw new Error("renderer must be the name of a Plugin");
    return {
      primary: { ...ConfigMap, labelSelector: "oarlock.dev/machine=true" },
      owns: [Secret],
      needs: { render: [{ renderers: [renderer] }] },
    };
  },

  reconcile(machine, cx) {
    const name = `${machine.metadata.name}-user-data`;
    const api = cx.api(Secret);
    // A machine boots only once.
    if (api.find(name)) return done();

    // The input is whatever the renderer takes. The host fills in the token, which stays hidden.
    const input = { hostname: machine.data?.hostname ?? "", token: "" };
    const token = secrets.read(cx.key.namespace ?? "", "join-token", "token");
    const rendered = render(cx.config.renderer, input, [{ pointer: "/token", handle: token }]);

    api.create({ metadata: cx.ownedMetadata(name) }, { fill: [{ pointer: "/data/value", handle: rendered.data }] });
    return done();
  },
});
