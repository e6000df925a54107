// The steps that are compiled into the library: copy, fill, increment and exchange.
#pragma once

#include <memory>
#include <string>

#include <graphloop/detail/binding/part.hpp>
#include <graphloop/detail/binding/step.hpp>

namespace graphloop::detail {

std::unique_ptr<Step> make_copy_step(const std::string& name, const Context& context, const Part& from, const Part& to);
std::unique_ptr<Step> make_exchange_step(const std::string& name, const Context& context, const BufferPointer& first,
                                         const BufferPointer& second);
std::unique_ptr<Step> make_fill_step(const std::string& name, const Context& context, const BufferPointer& target,
                                     const void* element);
std::unique_ptr<Step> make_increment_step(const std::string& name, const Context& context, const BufferPointer& count);

}  // namespace graphloop::detail
