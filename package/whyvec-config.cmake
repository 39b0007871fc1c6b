if(NOT TARGET whyvec::whyvec)
  include(${CMAKE_CURRENT_LIST_DIR}/whyvec-targets.cmake)
  # The tarball brings the C++ runtime that it needs, which may be newer than your compiler's.
  get_filename_component(whyvec_runtime ${CMAKE_CURRENT_LIST_DIR}/../../libstdc++.so.6 ABSOLUTE)
  if(EXISTS ${whyvec_runtime})
    set_property(TARGET whyvec::whyvec APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${whyvec_runtime})
  endif()
endif()
