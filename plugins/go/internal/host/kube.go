package host

import "strings"

// The host traps a guest that passes it a string which is not UTF-8.
const replacement = "\uFFFD"

func valid(text string) string {
	return strings.ToValidUTF8(text, replacement)
}

// Collection is the objects of one kind, in one namespace or, if that is empty, in all.
type Collection struct {
	APIVersion string
	Plural     string
	Namespace  string
}

func (c Collection) lower() (apiVersion, plural string, hasNamespace uint32, namespace string) {
	if c.Namespace != "" {
		hasNamespace = 1
	}
	return valid(c.APIVersion), valid(c.Plural), hasNamespace, valid(c.Namespace)
}

// Get calls kube.get.
func (c Collection) Get(name string, options []byte) ([]byte, error) {
	apiVersion, plural, hasNamespace, namespace := c.lower()
	kubeGet(apiVersion, plural, hasNamespace, namespace, valid(name), valid(text(options)), result)
	return readBytes()
}

// List calls kube.list.
func (c Collection) List(options []byte) ([][]byte, error) {
	apiVersion, plural, hasNamespace, namespace := c.lower()
	kubeList(apiVersion, plural, hasNamespace, namespace, valid(text(options)), result)
	return readList()
}

// Create calls kube.create.
func (c Collection) Create(object, options []byte) ([]byte, error) {
	apiVersion, plural, hasNamespace, namespace := c.lower()
	kubeCreate(apiVersion, plural, hasNamespace, namespace, valid(text(object)), valid(text(options)), result)
	return readBytes()
}

// Apply calls kube.apply.
func (c Collection) Apply(name string, object, options []byte) ([]byte, error) {
	apiVersion, plural, hasNamespace, namespace := c.lower()
	kubeApply(apiVersion, plural, hasNamespace, namespace, valid(name), valid(text(object)), valid(text(options)), result)
	return readBytes()
}

// Patch calls kube.patch.
func (c Collection) Patch(name string, patch, options []byte) ([]byte, error) {
	apiVersion, plural, hasNamespace, namespace := c.lower()
	kubePatch(apiVersion, plural, hasNamespace, namespace, valid(name), valid(text(patch)), valid(text(options)), result)
	return readBytes()
}

// Update calls kube.update.
func (c Collection) Update(name string, object, options []byte) ([]byte, error) {
	apiVersion, plural, hasNamespace, namespace := c.lower()
	kubeUpdate(apiVersion, plural, hasNamespace, namespace, valid(name), valid(text(object)), valid(text(options)), result)
	return readBytes()
}

// Delete calls kube.delete.
func (c Collection) Delete(name string, options []byte) error {
	apiVersion, plural, hasNamespace, namespace := c.lower()
	kubeDelete(apiVersion, plural, hasNamespace, namespace, valid(name), valid(text(options)), result)
	return readNothing()
}

// Evict calls kube.evict.
func (c Collection) Evict(name string, options []byte) error {
	apiVersion, plural, hasNamespace, namespace := c.lower()
	kubeEvict(apiVersion, plural, hasNamespace, namespace, valid(name), valid(text(options)), result)
	return readNothing()
}

// RecordEvent calls kube.record-event.
func RecordEvent(event []byte) error {
	kubeRecordEvent(text(event), result)
	return readNothing()
}

// Discover calls kube.discover.
func Discover(query []byte) ([]byte, error) {
	kubeDiscover(text(query), result)
	return readBytes()
}
