const DNS_WORD = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

/** What Kubernetes accepts as a name. */
export const names = {
  /** The name of a Namespace or a Service, for one. */
  isDnsLabel: (text: string): boolean => text.length <= 63 && DNS_WORD.test(text),
  /** The name of most objects, and of API groups. */
  isDnsSubdomain: (text: string): boolean => text.length <= 253 && text.split(".").every((word) => DNS_WORD.test(word)),
  /** The key of a label or an annotation. */
  isLabelKey(text: string): boolean {
    const slash = text.lastIndexOf("/");
    const name = text.slice(slash + 1);
    return name !== "" && names.isLabelValue(name) && (slash < 0 || names.isDnsSubdomain(text.slice(0, slash)));
  },
  /** It may be empty. */
  isLabelValue: (text: string): boolean => text.length <= 63 && /^([a-z0-9]([-\w.]*[a-z0-9])?)?$/i.test(text),
  /** A key in the data of a Secret or a ConfigMap. */
  isDataKey: (text: string): boolean => /^[-\w.]{1,253}$/.test(text) && text !== "." && !text.startsWith(".."),
};
