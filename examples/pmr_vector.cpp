// SPDX-License-Identifier: MIT
/*
 * pmr_vector [SPEC] - Keep a std::pmr::vector in pinned memory.
 *
 * The heap's buffers are registered with CUDA once it runs, so a copy between the vector and a GPU
 * is a direct DMA, as from cudaHostAlloc(). Without a GPU, this copies to another host buffer.
 */
#include <cstdint>
#include <iostream>
#include <numeric>
#include <physbuf.hpp>
#include <vector>

static physbufxx::buffer open_destination(size_t size)
{
	try {
		return physbufxx::buffer("gpu:" + std::to_string(size));
	} catch (const std::system_error &error) {
		if (error.code() != std::errc::no_such_device &&
		    error.code() != std::errc::operation_not_supported)
			throw;
		std::cout << "There is no GPU, so a host buffer stands in for it.\n";
		return physbufxx::buffer(std::to_string(size));
	}
}

int main(int argc, char **argv)
{
	try {
		physbufxx::memory_resource pinned(argc > 1 ? argv[1] : "64M");
		std::pmr::vector<int32_t> samples(1 << 20, &pinned),
			results(samples.size(), &pinned);
		const size_t size = samples.size() * sizeof(samples[0]);
		physbufxx::buffer destination = open_destination(size);

		std::iota(samples.begin(), samples.end(), 0);
		physbufxx::copy(destination.data(), samples.data(), size);
		physbufxx::copy(results.data(), destination.data(), size);
		std::cout << physbufxx::report(destination.data(), samples.data(), size).text();
		if (results != samples)
			throw std::runtime_error("the samples came back changed");
	} catch (const std::exception &error) {
		std::cerr << "pmr_vector: " << error.what() << '\n';
		return 1;
	}
	return 0;
}
