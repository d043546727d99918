import { ConfigMap, controller, done } from "oarlock";

type Config = { suffix?: string };

export default controller<Config, ConfigMap>({
  describe({ suffix = "" }) {
    if (typeof suffix !== "string") throw new Error("suffix must be a string");
    return { primary: { ...ConfigMap, labelSelector: "oarlock.dev/shout=true" }, owns: [ConfigMap] };
  },

  reconcile(source, cx) {
    const shout = (value: string) => value.toUpperCase() + (cx.config.suffix ?? "");
    const data = Object.fromEntries(Object.entries(source.data ?? {}).map(([key, value]) => [key, shout(value)]));
    cx.api(ConfigMap).apply({ metadata: cx.ownedMetadata(`${source.metadata.name}-shouted`), data }, { force: true });
    return done();
  },
});
