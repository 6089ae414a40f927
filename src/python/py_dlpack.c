/* SPDX-License-Identifier: MIT */
/* DLPack in both directions, with the capsules of version 1 and those from before it. */
#include "python/extension.h"

#define LEGACY "dltensor"
#define VERSIONED "dltensor_versioned"
#define DIMENSIONS_MAX 3

/* The layouts and numbers that the DLPack specification fixes. */
enum {
	DEVICE_CPU = 1,
	DEVICE_CUDA = 2,
	DEVICE_CUDA_HOST = 3,
	DEVICE_CUDA_MANAGED = 13
};
enum {
	CODE_COMPLEX = 5
};
enum {
	FLAG_READ_ONLY = 1 << 0,
	FLAG_COPIED = 1 << 1
};

struct tensor {
	void *data;
	int32_t device_type, device_id;
	int32_t dimensions;
	uint8_t code, bits;
	uint16_t lanes;
	int64_t *shape, *strides; /* in elements; NULL strides mean row-major */
	uint64_t byte_offset;
};

struct legacy_tensor {
	struct tensor tensor;
	void *context;
	void (*deleter)(struct legacy_tensor *self);
};

struct versioned_tensor {
	uint32_t major, minor;
	void *context;
	void (*deleter)(struct versioned_tensor *self);
	uint64_t flags;
	struct tensor tensor;
};

/* The C functions of a type of arrays, as far as they are used here. They need the GIL. */
struct exchange_table {
	uint32_t major, minor;
	void *older, *allocate;
	int (*export)(PyObject *array, struct versioned_tensor **tensor);
	void *import, *describe;
	int (*current_stream)(int32_t device_type, int32_t device_id, struct CUstream_st **stream);
};

struct exported_tensor {
	union {
		struct legacy_tensor legacy;
		struct versioned_tensor versioned;
	};
	PyObject *view;
	int64_t shape[DIMENSIONS_MAX], strides[DIMENSIONS_MAX];
};

/* A consumer may call this on any thread, and after the interpreter has shut down. */
static void delete_export(struct exported_tensor *export)
{
	if (Py_IsInitialized()) {
		PyGILState_STATE state = PyGILState_Ensure();

		Py_XDECREF(export->view);
		PyGILState_Release(state);
	}
	free(export);
}

static void delete_legacy(struct legacy_tensor *self)
{
	delete_export(self->context);
}

static void delete_versioned(struct versioned_tensor *self)
{
	delete_export(self->context);
}

/* A consumer renames the capsule when it takes the tensor over. */
static void delete_unconsumed(PyObject *capsule)
{
	if (PyCapsule_IsValid(capsule, LEGACY) || PyCapsule_IsValid(capsule, VERSIONED))
		delete_export(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

static int set_shape(struct exported_tensor *export, struct tensor *tensor, PyObject *shape,
		     size_t size)
{
	Py_ssize_t dimensions = PyTuple_Size(shape);
	size_t count = 1;
	bool invalid = dimensions > DIMENSIONS_MAX || tensor->bits < 8;

	for (Py_ssize_t i = dimensions; !invalid && i--;) {
		size_t length;

		if (!pb_py_size(PyTuple_GetItem(shape, i), &length))
			return -1;
		export->shape[i] = (int64_t)length;
		export->strides[i] = (int64_t)count;
		invalid = __builtin_mul_overflow(count, length, &count);
	}
	if (invalid || count > size / (tensor->bits / 8U)) {
		PyErr_Format(PyExc_ValueError, "the shape %R does not fit %zu bytes", shape, size);
		return -1;
	}
	tensor->dimensions = (int32_t)dimensions;
	tensor->shape = export->shape;
	tensor->strides = export->strides;
	return 0;
}

static PyObject *make_capsule(struct exported_tensor *export, const struct tensor *tensor,
			      bool versioned, bool copied)
{
	if (versioned)
		export->versioned = (struct versioned_tensor){ .major = 1,
							       .context = export,
							       .deleter = delete_versioned,
							       .flags = copied ? FLAG_COPIED : 0,
							       .tensor = *tensor };
	else
		export->legacy = (struct legacy_tensor){ *tensor, export, delete_legacy };
	return PyCapsule_New(export, versioned ? VERSIONED : LEGACY, delete_unconsumed);
}

/* Host memory is kDLCPU even when it is registered, since consumers reject kDLCUDAHost. */
PB_PY_FUNCTION(dlpack_export)
{
	struct tensor tensor = { .lanes = 1, .device_type = DEVICE_CPU };
	PyObject *shape, *capsule = NULL;
	int versioned, copied;
	struct exported_tensor *export;
	struct pb_view *view;

	if (!PyArg_ParseTuple(args, "O&bbO!pp", pb_py_view, &view, &tensor.code, &tensor.bits,
			      &PyTuple_Type, &shape, &versioned, &copied))
		return NULL;
	/* PyTorch ignores FLAG_READ_ONLY, so a write to its tensor could fault. */
	if (view->readonly)
		return PyErr_Format(PyExc_BufferError,
				    "DLPack cannot keep this memory read-only; use "
				    "numpy.frombuffer(), physbuf.copy() or from_dlpack(copy=True)");
	tensor.data = view->data;
	if (view->gpu >= 0) {
		tensor.device_type = DEVICE_CUDA;
		tensor.device_id = view->gpu;
	}

	export = calloc(1, sizeof(*export));
	if (!export)
		return PyErr_NoMemory();
	if (!set_shape(export, &tensor, shape, view->size))
		export->view = pb_view_export(view);
	if (export->view)
		capsule = make_capsule(export, &tensor, versioned, copied);
	if (!capsule)
		delete_export(export);
	return capsule;
}

/* Sets *@size to the tensor's bytes, and returns whether they are in row-major order. */
static bool is_contiguous(const struct tensor *tensor, size_t *size)
{
	bool contiguous = true;
	size_t count = 1;

	for (int32_t i = tensor->dimensions - 1; i >= 0; i--) {
		if (tensor->strides && tensor->shape[i] != 1 &&
		    tensor->strides[i] != (int64_t)count)
			contiguous = false;
		count *= (size_t)tensor->shape[i];
	}
	*size = count * (tensor->bits * tensor->lanes / 8U);
	return contiguous || !count;
}

static bool is_on_gpu(const struct tensor *tensor)
{
	return tensor->device_type == DEVICE_CUDA || tensor->device_type == DEVICE_CUDA_MANAGED;
}

static PyObject *view_of_tensor(const struct tensor *tensor, bool readonly, PyObject *owner)
{
	int32_t device = tensor->device_type;
	bool on_gpu = is_on_gpu(tensor);
	size_t size;

	if (!on_gpu && device != DEVICE_CPU && device != DEVICE_CUDA_HOST)
		return PyErr_Format(
			PyExc_BufferError,
			"the array is on DLPack device type %d; pass host or CUDA memory", device);
	if (tensor->bits * tensor->lanes % 8)
		return PyErr_Format(PyExc_BufferError,
				    "the array's elements are not whole bytes; view it as uint8");
	if (!is_contiguous(tensor, &size))
		return PyErr_Format(PyExc_ValueError,
				    "the array is not C-contiguous; use contiguous() or "
				    "ascontiguousarray() to get one that is");
	return pb_view_new(&(struct pb_view){ .data = (char *)tensor->data + tensor->byte_offset,
					      .size = size,
					      .gpu = on_gpu ? tensor->device_id : -1,
					      .readonly = readonly,
					      .owner = owner });
}

/* The view keeps the capsule unconsumed, so the producer's own destructor frees the tensor. */
PyObject *pb_view_of_dlpack(PyObject *capsule, bool readonly, struct pb_dlpack_type *type)
{
	const struct tensor *tensor;

	if (PyCapsule_IsValid(capsule, VERSIONED)) {
		const struct versioned_tensor *versioned = PyCapsule_GetPointer(capsule, VERSIONED);

		if (versioned->major != 1)
			return PyErr_Format(PyExc_BufferError,
					    "the array uses DLPack %u, and not version 1",
					    versioned->major);
		/* A write to a temporary copy would be lost. */
		readonly |= !!(versioned->flags & (FLAG_READ_ONLY | FLAG_COPIED));
		tensor = &versioned->tensor;
	} else if (PyCapsule_IsValid(capsule, LEGACY)) {
		tensor = PyCapsule_GetPointer(capsule, LEGACY);
	} else {
		return PyErr_Format(PyExc_TypeError, "__dlpack__() returned no unused capsule");
	}
	*type = (struct pb_dlpack_type){ tensor->code, tensor->bits };
	return view_of_tensor(tensor, readonly, capsule);
}

static void delete_tensor(struct versioned_tensor *tensor)
{
	if (tensor->deleter)
		tensor->deleter(tensor);
}

static void delete_exchanged(PyObject *capsule)
{
	delete_tensor(PyCapsule_GetPointer(capsule, VERSIONED));
}

PyObject *pb_dlpack_exchange(PyObject *table, PyObject *array, struct pb_py_stream *producer,
			     bool *is_complex)
{
	const struct exchange_table *calls = PyCapsule_GetPointer(table, "dlpack_exchange_api");
	struct versioned_tensor *exported;
	PyObject *capsule = NULL;
	int ret = 0;

	if (calls && calls->major != 1)
		return PyErr_Format(PyExc_BufferError, "the table is not that of DLPack 1");
	if (!calls || calls->export(array, &exported))
		return NULL;
	*is_complex = exported->tensor.code == CODE_COMPLEX;
	*producer = PB_THIS_THREAD;
	if (is_on_gpu(&exported->tensor)) {
		producer->gpu = exported->tensor.device_id;
		ret = calls->current_stream(DEVICE_CUDA, producer->gpu, &producer->handle);
		producer->handle = producer->handle ?: PB_LEGACY_STREAM;
	}
	if (ret || !(capsule = PyCapsule_New(exported, VERSIONED, delete_exchanged)))
		delete_tensor(exported);
	return capsule;
}
